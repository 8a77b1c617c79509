"""Tables and pictures on disk."""
