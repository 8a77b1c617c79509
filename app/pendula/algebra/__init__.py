"""Expressions: the formula reader, the graph that they become, and its calculus."""
