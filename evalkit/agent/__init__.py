"""The agent that evalkit plays: its loop, its tools and its prompts."""
