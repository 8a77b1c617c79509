"""A pendulum that swings in every direction. Start with system.py."""
