"""Amaranth components and the command protocol."""
