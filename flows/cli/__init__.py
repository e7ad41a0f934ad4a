"""The `dccc` command."""
