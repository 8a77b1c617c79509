"""A pixel's own motion is that of a double pendulum, and is drawn as one."""

from pendula.scenes.double_pendulum.view import SceneView

__all__ = ["SceneView"]
