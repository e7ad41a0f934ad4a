"""The cached steps. Each has its own module, so that a code change invalidates few of them."""
