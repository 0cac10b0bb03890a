"""Piecewise-linear interpolation on the Kuhn triangulation of a lattice."""
