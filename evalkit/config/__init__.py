"""The shape of every section of the config, and how the file, a profile and flags combine."""
