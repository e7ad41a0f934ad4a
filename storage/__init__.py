"""The SQL store: documents, artifacts, lineage and published runs."""
