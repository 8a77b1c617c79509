"""Plots as plain values, and the one Matplotlib renderer that draws them.

Start with `plot.py`, which has the `Plot` value, and then `renderer.py`. The window draws the same
values with Qt, in `window/widgets`.

| Module | Holds |
|---|---|
| `plot` | `Plot` and its parts, and the quantities that a run has |
| `diagrams`, `fit_plots`, `fit_table` | The instruments' results and a fit's, as plots and text |
| `renderer` | Draws a `Plot` on Matplotlib's axes, in a `PlotStyle` |
| `ranges`, `styling` | The range of each axis; Matplotlib's settings, ticks and lettering |
| `slide`, `map_frame` | The layout of a slide, and the axes round a map's pixels |
| `user_axes` | Results on a user's own axes, in the user's style |

To add a plot of a motion in play, which the window and slides both offer, add an entry to
`PLOT_KINDS` in `players/live_plots/curves.py`. To plot an instrument's result, write a function in
`diagrams.py` that returns a `Plot`; `export.figures.save_figure` saves any of them.
"""
