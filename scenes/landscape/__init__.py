"""A particle that slides on a typed surface. Start with system.py."""
