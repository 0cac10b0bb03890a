"""The searches behind bounds on a network's error."""
