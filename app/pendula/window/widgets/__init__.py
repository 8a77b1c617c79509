"""Widgets, dialogs and styles that know nothing of the session."""
