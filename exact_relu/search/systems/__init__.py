"""The searches behind claims about dynamical systems."""
