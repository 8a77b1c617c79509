"""Measured data: the files that laboratory tools write, as columns, and those as series in time.

Start with `read_recording` in `reading.py`. The way from a file to a fit is:

    bytes --readers/--> tables --columns.py--> Recording --series.py--> MeasuredSeries

A `Recording` (`recording.py`) has the numbers as they were written. `series` then finds their time
(`clocks.py`), and converts them to SI (`units.py`) by what their headings say (`headings.py`).
`limits.py` bounds a recording's size, and `latest.py` keeps the last one that was read.

To add a unit, or a spelling of one, add it to `_SPELLINGS` in `units.py`. To add a kind of file,
see `readers/`. A message names a setting by `errors.Setting`, never by a command's flag.
"""
