"""Tables in users' databases that results are loaded into. Nothing here reads the store."""
