"""The compiled loops behind solver.py. They know no system, so they are compiled once for all.

    tasks.py    The one function that the graph calls, and the forces in given modes
    impact.py   Which contacts an impact involves, and Poisson's two phases
    choice.py   The modes in which the motion goes on after an event
    cones.py    Finds the modes that obey Coulomb's law, for forces or for impulses
    sharing.py  The linear solve in given modes, by least norm where contacts are redundant
    alone.py    The same for a contact that is an island by itself, more quickly
    islands.py  Groups the contacts that act on each other, so that each group is solved alone
    matrices.py The linear algebra
    memory.py   Arrays, without numba's runtime

Importing any of them imports numba.
"""
