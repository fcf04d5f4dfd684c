"""The commands beside the gate, built on its workflows."""
