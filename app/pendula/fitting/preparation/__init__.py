"""What happens between opening a recording and fitting it.

Start with `alignment.attach_recording`. It asks `suggestions` what the columns measure, writes that
down through `matches`, and moves the model's start to the recording's. `pose` solves the matched
formulas for the coordinates, which gives that start and the ghost (the recorded pose, drawn in the
scene).

A new kind of column to recognise is a function in `suggestions`, and an entry in `_MATCHERS` there.
"""
