"""Exact linear bounds on a network over a box."""
