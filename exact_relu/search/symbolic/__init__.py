"""Proofs of contracts, and their counterexamples."""
