"""Did it get worse, and why? The gate sees two snapshots and a `Sampler`, and no settings, model or file."""
