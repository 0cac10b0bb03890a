"""Searches on graphs with curves, and on rounded runs."""
