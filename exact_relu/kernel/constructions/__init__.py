"""Rules that follow the shape of a construction: Kuhn interpolants, gate circuits, grids."""
