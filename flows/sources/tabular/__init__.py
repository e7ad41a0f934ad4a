"""Conversion of table rows to documents."""
