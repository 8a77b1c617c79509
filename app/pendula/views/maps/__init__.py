"""How a map looks. The map's values are computed in `pendula.maps`.

Start with `colours.py`, which takes values to colours and draws the colour bar. `plane.py` stands
the map in the 3D view, flat or in relief, with its axes.

A new way of colouring goes in two places that a test holds equal: `MapColouring.paint`, for
figures, and shaders/sheet.frag, for the 3D view. Palettes are looked up in views/theme.py.
"""
