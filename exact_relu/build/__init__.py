"""Constructions of networks, each with the hints that its proof needs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules=["gadgets"])
