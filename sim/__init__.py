"""Links to a simulated core."""
