"""Drawing with OpenGL, through vispy. What to draw comes from `pendula.views`, as a `Picture`.

    painter.py              Draws a picture's drawables, layer by layer. Start here
    programs.py             The shader programs, and the vertices that they draw
    patches.py              An image in parts that each fit a texture
    bundles.py              The vertices of as many of a fan's lines as can be afforded
    light.py                Glows and exposures, added up and tone-mapped
    lettering.py            Keeps labels from printing over each other
    shadows.py              The shadow map
    coverage.py             The part of a picture in which anything is drawn
    quality.py              How much each kind of frame may spend
    canvas.py               A picture as a vispy scene, for the window and for `Lab.view`
    offscreen.py            Pictures of any size, without a window
    notebook.py             The canvas as a widget in a notebook
    qt_opengl.py            Qt's software OpenGL, on Windows without a driver
    vispy_private.py        Every use of a private part of vispy
    jupyter_rfb_private.py  Likewise of jupyter_rfb, and of vispy's back end for it

A new kind of drawable gets a case in `Painter._draw`, a layer in `_layer_of`, and a NAME.vert and
NAME.frag in shaders/.
"""
