"""The double pendulum, opened as its map: each pixel is one pendulum released from (θ₁, θ₂)."""

from dataclasses import replace

from pendula.scenes.double_pendulum import system as double_pendulum

from pendula.model.values import Values

CLASSIC_STEP = 0.005  # s, of RK4


def defaults(values: Values) -> dict[str, Values]:
    """Return the double pendulum's map for these `values`, with a fixed step, and show it first."""
    own_map = double_pendulum.SCENE.defaults(values)["map"]
    return {"map": {**own_map, "dt": CLASSIC_STEP}, "view": {"show": "map"}}


SCENE = replace(
    double_pendulum.SCENE,
    title="Phase map",
    order=6,
    motion_scene="double-pendulum",
    defaults=defaults,
)
