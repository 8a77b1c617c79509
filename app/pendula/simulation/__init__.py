"""Runs: an experiment in motion.

Start with `run.py`. A `Run` sets the compiled stepper up for an experiment, and gives rows at any
times. Its steps depend on the experiment alone, so a snapshot is enough to compute it again.

- `times.py` gives the times of a table's rows, `checks.py` refuses or doubts a run's settings, and
  `faults.py` says why a run stopped. `pace.py` says why one is slow, and how long it will take.
- `live_run.py` is the stepper that a Python program advances, `playback.py` the window's run with a
  past to rewind, and `ensemble/` many runs at once. `changes.py` tells which new values a live run
  can take with no new set-up.
- `ending.py` compiles the condition `until`, at which `Run.play` stops.
- `horizon.py` finds how long a path can be believed. `row_memory.py` lends memory for rows.
- `right_hand_side.py` hands the equations to other solvers, and `placing.py` makes a start from a
  pose.
- `precompile.py` compiles a user's system in another process.
- `idle_friction.py` leaves out friction whose coefficients are zero.

To add a warning about a path, add it to `Run.doubts`: commands, Python and the window all show
those. Nothing here knows an integrator by name: ask the experiment's `Method`.
"""
