"""The server-rendered pages, with one module per resource."""
