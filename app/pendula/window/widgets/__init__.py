"""Widgets, dialogs and styles that know nothing of the session.

Start with `basic`, which has the buttons, labels and rows that every pane is made of. `inputs` has
the bare controls that take a value, and `fields` puts them in labelled rows. `palette_list` shows
palettes with their swatches. `graph` draws a plot, and `opengl_view` holds the 3D view. `wording`
writes messages and numbers as the window shows them.

To give a new kind of declared value its own row, subclass `fields.ValueField`, and return it from
`fields.field_for`.
"""
