"""What to draw, as plain values. Nothing here knows OpenGL: `pendula.render` paints them.

A view turns one row of a run into a list of drawables, and says how the camera frames them. Start
with `view.py`, which is the interface, and then `drawing/drawables.py`.

    view.py       The `View` base class, which every scene has one of
    linkage.py    The base of the built-in views of planar pendulums
    typed/        The views of a system that a user typed into a file
    maps/         A map's plane, colours and colour bar
    overlays/     What any view can have added: trails, arrows, labels, ghosts, the potential
    drawing/      The drawables, their meshes, and geometry on arrays of points
    camera.py     The orbiting camera, framing and projection
    camera_moves.py  Zooming towards a point, stopping at the floor, and gliding between views
    lookahead.py  A quick run ahead, which shows how much room the motion needs
    theme.py      Named colours, the dark and light themes, and palettes
    text.py       Labels, numbers as text, and the ticks of an axis

To draw a new shape, see `typed/shapes.py`. To give a built-in scene a view, subclass `View` as
`SceneView` in the scene's own view.py.
"""
