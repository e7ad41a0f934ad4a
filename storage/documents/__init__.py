"""Document versions, source files, shards and snapshots."""
