"""Untrusted search for witnesses. Every verdict comes from the kernel."""
