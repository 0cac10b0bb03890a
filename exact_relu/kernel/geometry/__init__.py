"""The cells and pieces on which a network is affine, and its gradients there."""
