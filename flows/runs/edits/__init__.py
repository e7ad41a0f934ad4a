"""Users' edits: their requests, previews and runs."""
