"""Loads published assignments into the destination table of a corpus."""
