"""The pendulum behind a pixel."""

from pendula.scenes.double_pendulum.view import SceneView

__all__ = ["SceneView"]
