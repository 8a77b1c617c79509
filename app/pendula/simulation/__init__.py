"""The experiment and its file, runs and snapshots."""
