"""Agent CLIs: running them, and the rules by which they list skills."""
