"""Grids of weights, and the bits that a network on one takes."""
