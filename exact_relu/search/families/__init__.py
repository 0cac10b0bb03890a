"""Proofs for every value of a family's parameters, and the first value that fails."""
