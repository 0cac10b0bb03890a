"""Entropy bounds and counting arguments, some of which rest on cited results."""
