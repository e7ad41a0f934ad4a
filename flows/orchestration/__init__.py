"""Prefect and Dask integration."""
