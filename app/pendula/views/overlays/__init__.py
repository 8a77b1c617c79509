"""What can be drawn over any view, to explain its motion or to compare it with others.

    trails.py       Trails, and the key to their colours
    annotations.py  Arcs for the angles, and the symbols of lengths and masses
    arrows.py       Velocities, forces and the free-body diagram
    contacts.py     Normal forces, friction and its cone, and the marks for stuck and sliding
    arrow_sets.py   What those two share
    potential.py    The potential energy, as a curve or a surface beside the mechanism
    extras.py       Ghosts, fans and the halo, and the legend and notices in the picture's corners

`annotations.py` is the shortest, and a good start. A new overlay is a function here that takes a
`View` and a row and returns drawables. It needs a switch in `ViewSettings`, and a call from the
player that gathers the overlays.
"""
