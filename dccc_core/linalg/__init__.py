"""Sparse matrix operations, compiled kernels and deterministic threading."""
