"""The semantic view: clustering with sentence embeddings in addition to term counts."""
