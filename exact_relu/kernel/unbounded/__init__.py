"""Claims on domains that reach to infinity, and the rule that reduces them to boxes."""
