"""`TopicModel`: raw texts in, named topics out, in memory."""
