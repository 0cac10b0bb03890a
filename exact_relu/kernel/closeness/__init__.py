"""How far a polynomial, or a network made of them, is from a formula."""
