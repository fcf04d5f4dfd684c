"""The GitHub Action, and the workflows that `init` writes."""
