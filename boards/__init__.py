"""Boards, bitstreams, export and the serial link."""
