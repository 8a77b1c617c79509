"""Drawing with vispy: drawables, the camera and the painter."""
