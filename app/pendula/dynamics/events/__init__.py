"""What interrupts smooth motion.

An event is a guard, and new values for part of the state when that guard rises above zero. Start
with `base`, which also has a controller's ticks and changes of chart.

- `switches` turns `abs`, `sign`, `min`, `max`, `floor` and conditions into modes and events.
- `sticking` holds the state on a jump that pushes from both sides, as dry friction does.
- `contacts` has impacts, coming to rest and lifting off.
- `triggers` has the events that a user writes, which set the state when a condition becomes true.

To add a kind of event, make `Event`s and list them in `Flow._all_events`. If it has modes of its
own, add them to `Flow.modes`. Runs, maps and tangents then have it.
"""
