"""Helpers that know nothing of skills: errors, text, files, git, secrets and data that remembers its lines."""
