"""The values that a view is made of.

Start with `drawables.py`: the kinds of thing that can be drawn. `meshes.py` makes their triangle
meshes, `polygons.py` rounds and triangulates plane outlines for them, and `geometry.py` has
transforms and bounds for arrays of points. `batches.py` places many meshes at once, and `light.py`
averages colours.

A new kind of drawable is a dataclass in `drawables.py`, a member of the `Drawable` union, and a
case in `Painter._draw` in render/painter.py. A new shape for typed systems needs none of that: see
views/typed/shapes.py.
"""
