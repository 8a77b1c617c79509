"""Saving pictures, films and models of the view."""
