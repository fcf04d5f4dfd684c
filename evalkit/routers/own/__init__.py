"""What the user's own agent needs, whether it is a function or a command: its turn, its answer and its budget."""
