"""`pytest -m skills`. pytest imports this package on every run, so it must stay empty."""
