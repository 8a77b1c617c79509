"""Fitting a system to a recording."""
