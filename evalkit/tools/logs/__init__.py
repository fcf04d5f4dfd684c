"""Real use: read agents' logs, count each skill's hits and draft cases."""
