"""Users' edits of topics and documents, and how they change a fit."""
