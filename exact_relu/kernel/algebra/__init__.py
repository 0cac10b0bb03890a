"""Running blocks on polynomials, and what follows from conditions on them."""
