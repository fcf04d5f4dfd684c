"""`pytest -m skills`, and the fixture. pytest imports this package on every run, so it must stay empty."""
