"""Drawing with vispy: props, the camera and the painter."""
