"""Multilingual text preprocessing: from texts to term counts."""
