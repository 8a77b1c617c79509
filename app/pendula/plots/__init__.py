"""Plots as plain values, and their Matplotlib renderer."""
