"""The pipeline: its steps, flows, sources and command line."""
