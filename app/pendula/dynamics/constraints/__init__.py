"""Keeping constraints, and the forces that keep them."""
