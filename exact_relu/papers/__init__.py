"""Each numbered result of the two papers, as a claim to prove or refute."""
