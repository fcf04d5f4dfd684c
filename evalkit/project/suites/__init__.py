"""The case model, its loader, and readers for other tools' eval files."""
