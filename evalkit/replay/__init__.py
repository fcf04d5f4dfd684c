"""Make trials: which must be made, running them, and the fingerprints of their results."""
