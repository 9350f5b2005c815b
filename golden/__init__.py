"""NumPy models on bytes: the definition of right."""
