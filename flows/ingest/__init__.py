"""Compares the sources with the document index, and stores new and changed documents."""
