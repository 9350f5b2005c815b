"""Standard buses, for using a core in another design."""
