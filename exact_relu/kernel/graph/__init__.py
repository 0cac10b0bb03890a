"""Networks as typed graphs of arrays, as models are shipped."""
