"""Contacts with Coulomb friction, contacts from shapes, and any large number of contacts.

A contact is open, sliding or stuck, and keeps that mode through a step. So the motion is smooth,
and the methods and the tangents need know nothing of it. Modes are chosen only at events.

    points.py    One contact's formulas, and its memory
    forces.py    The forces in the present modes, and the projection onto them
    events.py    Gathers the next three for a flow
    guards.py    What brings on an event
    resets.py    What an event does: an impact, and then a choice of modes
    timing.py    The times that are too short to follow
    solver.py    The calls of the compiled loops from the graph, and their derivative
    records.py   What those calls pass
    loops/       The compiled loops, which solve among just the contacts that touch

A few frictionless contacts with written gaps do without all this, so that shaders can have them:
see events/contacts.py.
"""
