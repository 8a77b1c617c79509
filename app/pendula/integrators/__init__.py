"""Integration methods, and the loops that run them."""
