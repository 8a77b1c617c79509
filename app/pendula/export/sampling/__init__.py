"""A scene in play as pieces that move, for models and pages. Start with `pieces.py`.

A view makes its drawables afresh for each frame. Here they are matched from one frame to the next,
so that each mesh is stored once, with a track of where it is.

| Module | Holds |
|---|---|
| `pieces` | `PieceTracker`, which is given each moment's drawables and gives the pieces |
| `tracks` | A piece's keys: what lies between them, and which of them are needed |
| `refinement` | The moments to sample, so that tracks are right between their keys too |
| `morphs` | A mesh that changes shape, as one mesh and a few ways in which it bends |
"""
