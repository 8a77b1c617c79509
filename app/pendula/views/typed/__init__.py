"""The views of a typed system: one that a user wrote in a file's [system] table.

Such a system is made of *pieces*, its bodies and its scenery, whose poses and sizes are formulas.
Each piece is drawn as a *part*, and the parts together are the system's *rig*.

    mechanism_view.py  The view of a system that has bodies to show. Start here
    state_view.py      The view of one that has none: a point in the space of its coordinates
    typed_view.py      What those two share
    poses.py           Where each piece is, from its formulas
    part_list.py       Which part stands for each piece
    parts.py           How each kind of part is drawn
    links.py           Where each body's link hangs from
    guessed_joints.py  The hinges and sliders of a system that was written without any
    shapes.py          The meshes of the shapes
    blueprint.py       Measurements at the start, by which the next five fit what they make
    fittings.py        The pins, arms, brackets and stops of joints
    rails.py           The rails of sliders
    connecting.py      Springs, strings and pulleys
    fixtures.py        Where all those are fixed to the world
    stands.py          The posts, frames, beams and walls that hold them there
    rig.py             All the parts, merged where they move as one
    crowd.py           Many moving parts, drawn in one call
    staging.py         The framing, and how the camera follows or rides on a body
    departure.py       The framing of a body that leaves its apparatus
    planes.py          Which part of each endless plane is drawn, and as what
    plane_looks.py     Ramps, walls, belts and turntables
    floor.py           The floor's height
    picking.py         Which body is under the pointer
    diagram.py         The angles, names and supports that the overlays explain
    forces.py          The forces of joints, springs and strings, for the overlays too
    touches.py         The closed contacts, with their places and forces

To draw a new shape, add one entry as `shapes.py` describes. To draw something that is not a piece,
make a part for it in `fittings_of`, as the pin of a hinge is made.
"""
