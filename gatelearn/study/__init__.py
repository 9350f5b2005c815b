"""Experiments: the papers' studies of adapting to new speakers, and the search for parameters."""
