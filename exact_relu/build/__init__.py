"""Constructions of networks, each with the hints that its proof needs."""
