"""The three ways to build a recurrent network for a system."""
