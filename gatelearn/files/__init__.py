"""The files that users bring and keep."""
