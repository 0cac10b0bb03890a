"""Metric entropy, its asymptotics, and lower bounds by counting. docs/entropy.md is the guide."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
