"""What the window holds: the session, its background tasks, and its files."""
