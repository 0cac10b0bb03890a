"""Blocks run on polynomials: contracts, invariants and order statistics."""
