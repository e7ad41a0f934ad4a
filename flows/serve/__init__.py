"""The daemon behind `dccc serve`: deployments, the file watcher and the poll loop."""
