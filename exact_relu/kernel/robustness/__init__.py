"""Classifiers, and the distances within which their classes stay."""
