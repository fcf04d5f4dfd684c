"""The data that every other package speaks in, and the verdict. Nothing here reads or writes a file."""
