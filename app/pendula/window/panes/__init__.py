"""The parts of the main window, apart from the instruments."""
