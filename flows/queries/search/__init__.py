"""Ranks documents by a query or by similarity, from the stored word counts and embeddings."""
