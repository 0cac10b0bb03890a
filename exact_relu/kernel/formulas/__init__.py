"""Formulas, and rigorous enclosures of their values and derivatives."""
