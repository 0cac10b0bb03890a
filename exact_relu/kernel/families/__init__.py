"""Families: one proof about the networks for all values of some whole parameters."""
