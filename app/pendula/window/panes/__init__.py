"""The parts of the main window, apart from the instruments.

`viewport` is the 3D view, with its `home_button`. `view_input` is what the mouse and the arrow keys
do in it, and `camera_gestures` how they move the camera.

`side_bar` holds the About page and the `panel` of values, which folds away large `value_families`
and has the `map_engine`. `transport` and `status` lie below the view, and `notices` above it.
`editor` is for a typed system, and asks the `degrees_question`. Its `part_bar` adds a part at one
of the view's `part_sites`. `browser` lists the scenes.

A pane updates itself in `refresh` when the session's `changed` is emitted. One that shows moving
numbers also has `follow`, which the main window calls about 16 times a second.

To show a new setting in the panel, add its "table.name" to `panel.SETTING_SECTIONS`.
"""
