"""Proof rules, one module each. Every rule concludes a judgement about a block."""
