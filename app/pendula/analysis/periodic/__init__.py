"""Periodic orbits: finding one, its Floquet multipliers, and following it over a parameter."""
