"""Every read of a corpus, shared by the CLI, the Python API and the report."""
