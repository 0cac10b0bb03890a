"""The untrusted search for a `split` step."""
