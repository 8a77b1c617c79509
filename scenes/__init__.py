"""The built-in scenes. They are discovered here, and nothing else names one.

A scene that a [system] table can describe is one file in gallery/. Any other is a folder:

    system.py: `SCENE`, with its values.
    physics.py: Its `System`, in SymPy. system.py keeps that in the cache, and so imports this late.
    view.py: `SceneView`, which draws it.
    about.toml: What the scene browser says of it.
    presets/: Experiments that each show one thing.

To add a folder, start from a copy of chain/, which is the shortest.
"""

FEATURED = ("pendulum",)  # of the gallery, at the head of the Scene menu
FOR_RECORDINGS = "pendulum"  # the scene that a recording opens with, if none is chosen
