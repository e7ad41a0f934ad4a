"""The explorer and its HTTP API: thin views over `flows.queries` and `flows.runs`."""
