"""A pole balanced on a cart, with its own controllers. Start with system.py."""
