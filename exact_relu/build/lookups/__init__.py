"""The constructions that store integer tables."""
