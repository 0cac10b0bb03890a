"""What a certificate can say, one module for each kind of claim."""
