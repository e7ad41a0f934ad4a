"""Content-addressed artifacts and their codec."""
