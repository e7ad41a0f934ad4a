"""The events of a run, and their delivery as notifications."""
