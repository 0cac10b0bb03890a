"""Dynamical systems, and the rules that compare a recurrent network with one at all times."""
