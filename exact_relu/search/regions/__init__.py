"""Linear regions, enumerated in filtered floats and settled by the kernel when in doubt."""
