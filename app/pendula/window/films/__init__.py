"""Making a film in the window. The dialog that saves one is `window/export/film.py`.

| Module | Holds |
|---|---|
| `director` | The commands: add, update, move, delete and go to a keyframe; preview; record |
| `strip` | The film's own timeline, with its marks, and the sign that a take is being made |
| `preview` | Plays the keyframes in the view, apart from the session's own player |
| `recorder` | Notes what the user does, as a take |

Start with `director`. What needs no window is in `players/films/`.
"""
