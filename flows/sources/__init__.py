"""Readers that turn files, archives and database tables into documents."""
