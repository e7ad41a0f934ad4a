"""The loopback Prefect server."""
