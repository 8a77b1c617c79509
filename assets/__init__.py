"""The icon, the font and the style sheet."""
