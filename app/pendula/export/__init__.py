"""Pictures, figures, films and models."""
