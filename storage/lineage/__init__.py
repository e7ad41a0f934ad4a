"""Step executions, which serve as both the cache and the lineage graph."""
