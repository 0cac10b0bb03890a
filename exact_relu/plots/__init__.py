"""Pictures of networks and results. They illustrate, and prove nothing."""
