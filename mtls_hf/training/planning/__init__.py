"""Every choice of a run, made before it starts."""
