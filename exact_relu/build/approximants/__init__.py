"""The ways to turn a formula into a network, each with a prediction of its size."""
