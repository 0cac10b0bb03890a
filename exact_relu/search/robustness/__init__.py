"""Finding the radii of a classifier: attacks from above, and `split` steps from below."""
