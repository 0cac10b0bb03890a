"""Networks that are not rational and piecewise linear: curved graphs, and rounded runs."""
