"""Drivers: they turn arrays into command words, and reply words into arrays."""
