"""ReLU networks in exact arithmetic, with certificates that a small checker replays."""

import lazy_loader

# The public names are listed in __init__.pyi. Each is imported on first use, so that checking a
# certificate does not wait for NumPy, Numba, sympy or onnx.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# Until it has freed one large block, glibc hands each temporary array back to the system and faults
# it in again, which can double the time of a bound. This block is never touched, and is free.
bytes(24 * 2**20)
