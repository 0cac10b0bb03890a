"""Linear conditions on a network: its cells and pieces, and dual bounds."""
