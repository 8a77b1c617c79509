"""An experiment in play, as things to draw. The window and `pendula shot` share these."""
