"""Topic descriptions, names, stable ids and map layout."""
