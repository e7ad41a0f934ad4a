"""New-topic detection among the documents added since a fit."""
