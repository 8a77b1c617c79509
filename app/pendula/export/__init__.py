"""What is made of an experiment to give away: pictures, figures, films and models.

Each module makes one kind of output, and `files/` then writes its format. Start with `shots.py`.

| Module | Makes |
|---|---|
| `shots` | Pictures of a player, with its plots and caption: one, or a burst |
| `film`, `frames` | A video or a GIF: its checks, and its frames with their blur and dissolve |
| `plot_bounds` | The plots of a burst or a film, whose axes hold still |
| `figures`, `run_figure`, `map_figure` | Figures for a paper: of plots, of a run, and of a map |
| `sampling/` | A scene in play as pieces that move, for models and pages |
| `pages/` | A web page, of one experiment or of a lecture |
| `model` | A `.glb` model, still or animated |
| `gltf/` | A scene's pieces in glTF's terms, for `model` |

Anything that is to change in the course of a film belongs in `players/films/`. For a new kind
of output, declare an `OutputKind` in `files/output.py` and add a module here
that writes inside `writing`. `sampling/` gives it the scene as named meshes that move.
"""
