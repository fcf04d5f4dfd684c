"""Find and parse skills."""
