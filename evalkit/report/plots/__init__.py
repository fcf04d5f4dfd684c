"""The tables and plotted pages of `compare`, `sweep` and `history`."""
