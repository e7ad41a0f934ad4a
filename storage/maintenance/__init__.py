"""Garbage collection, erasure and vacuuming."""
