"""An experiment's film in play. Videos, pages, models and the window's preview all use this.

| Module | Holds |
|---|---|
| `script` | All a film's keyframes: the user's, and those that the table [film] stands for |
| `tracks` | Curves through keyframes: eased, and even in magnification |
| `clock` | The simulated time at each moment of a film |
| `storyboard` | The camera, region, values and time at any moment. It simulates nothing |
| `player` | A player that follows a storyboard |
| `keying` | Making and editing keyframes from what the window shows |
| `take`, `take_player` | What a user did in the window, and playing that again |
| `steady_map` | A map's colours and accuracy, which must not jump from frame to frame |
| `laps` | Finding that a motion loops by itself |

Start with `storyboard.py`. To move something new, give `experiment.keyframes.Keyframe` a field, and
give `Storyboard` a track for it.
"""
