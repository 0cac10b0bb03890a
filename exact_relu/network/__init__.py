"""Networks as users and builders hold them: algebra, hints and batch evaluation."""
