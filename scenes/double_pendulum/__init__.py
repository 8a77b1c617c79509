"""The double pendulum. Start with system.py."""
