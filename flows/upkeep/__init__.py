"""Maintenance: garbage collection, erasure of documents, and verification."""

# The number of published runs that gc keeps in full, and the number whose lineage it keeps.
KEEP = 2
HISTORY = 10
