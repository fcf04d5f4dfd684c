"""Read and write what evalkit keeps: baselines, runs, recordings and the lock file."""
