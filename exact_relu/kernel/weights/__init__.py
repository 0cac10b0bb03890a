"""What can be read off the weights: values at points, sizes, and quantization."""
