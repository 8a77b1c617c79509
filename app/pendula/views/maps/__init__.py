"""How a map looks. The map's values are computed in `pendula.maps`.

Start with `colours.py`, which takes values to colours. It draws on `tables.py` for the palette's
colours, `shading.py` for the light on the map's slopes, and `key.py` for the colour bar.
`levels.py` hands the same rule to the shader.

`plane.py` stands the map in the 3D view, with its axes, and `relief.py` makes a landscape of it.
`layout.py` fits it to a picture of a given size, over the wider region of `region.py`.
`smoothing.py` averages a pixel's samples.

A new way of colouring goes in two places that a test holds equal: `MapColouring.paint`, for
figures, and shaders/sheet.frag, for the 3D view. Palettes are named in experiment/palettes.py.
"""
