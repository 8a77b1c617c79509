"""The experiment, and its file."""
