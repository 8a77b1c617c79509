"""The views of a typed system: one that a user wrote in a file's [system] table.

Such a system is made of *pieces*, its bodies and its scenery, whose poses and sizes are formulas.
Each piece is drawn as a *part*, and the parts together are the system's *rig*.

    mechanism_view.py  The view of a system that has bodies to show. Start here
    state_view.py      The view of one that has none: a point in the space of its coordinates
    typed_view.py      What those two share
    poses.py           Where each piece is, from its formulas
    parts.py           Which part stands for each piece, and how each kind of part is drawn
    links.py           Where each body's link hangs from
    shapes.py          The meshes of the shapes
    rig.py             All the parts, merged where they move as one
    staging.py         The framing, and how the camera follows or rides on a body
    departure.py       The framing of a body that leaves its apparatus
    floor.py           The floor's height, and the stand
    picking.py         Which body is under the pointer
    diagram.py         The angles, names and forces that the overlays explain

To draw a new shape, add one entry as `shapes.py` describes. To draw something that is not a piece,
such as the pin of a joint, make a part for it in `parts_of`, as a body's link is made.
"""
