"""Runs embedding models, and reads and downloads their files."""
