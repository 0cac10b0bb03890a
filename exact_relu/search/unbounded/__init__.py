"""Searches on domains that reach to infinity."""
