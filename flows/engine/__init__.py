"""Cached steps, artifact references and task runners."""
