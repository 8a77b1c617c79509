"""The plots of a motion in play, which the window and slides both show.

Start with `curves.py`, whose docstring says how to add a plot. `plane.py` maps states to the points
of a plot and back, and `portrait.py` adds the flow, the separatrix and the fan to a phase portrait.
"""
