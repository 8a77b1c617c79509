"""The double pendulum, opened as its map. Start with system.py."""
