"""A plane chain of one to twelve links. Start with system.py."""
