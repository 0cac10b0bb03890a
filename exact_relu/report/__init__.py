"""A certificate as a self-contained HTML page."""
