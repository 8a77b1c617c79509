"""An experiment in play, as props for the stage. The window and `pendula shot` share these."""
