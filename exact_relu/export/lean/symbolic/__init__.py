"""Contracts, invariants and families as Lean proofs, which follow the witness step by step."""
