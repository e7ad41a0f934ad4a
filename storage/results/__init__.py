"""Published topics and assignments."""
