"""Initialization, model selection, the ensemble members and their consensus."""
