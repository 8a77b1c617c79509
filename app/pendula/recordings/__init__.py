"""Measured data: the files that laboratory tools write, as columns of numbers, and those as series in time."""
