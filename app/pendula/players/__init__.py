"""An experiment in play, as things to draw. The window, pictures and films all use these.

Start with `base.py`, which says what every `Player` does, and `start.py`, which makes one.

| Part | Holds |
|---|---|
| `trajectory/` | The player of a motion, with its ghosts, its fan, its trails and its recording |
| `maps/` | The player of a phase map, with the preview of one pixel's motion |
| `films/` | A film's keyframes, and the player that follows them |
| `live_plots/` | The plots of a motion in play |
| `dragging` | Posing, throwing and pushing a body with the pointer |
| `preload` | Getting a lecture's next player ready in the background |
| `preparing` | Making every scene ready to open, at install and while the window is in use |

To add a plot, see `live_plots/curves.py`. To draw something more in every scene, see
`trajectory/explainer.py`.
"""
