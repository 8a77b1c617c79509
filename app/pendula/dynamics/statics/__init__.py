"""Equilibria, and small motions about them."""
