"""The double pendulum, opened as its map: each pixel is one pendulum released from (θ₁, θ₂)."""

from dataclasses import replace

from pendula.scenes.double_pendulum import system as double_pendulum

CLASSIC_STEP = 0.005  # s, of RK4

SCENE = replace(
    double_pendulum.SCENE,
    title="Phase map",
    order=6,
    motion_scene="double-pendulum",
    defaults=lambda values: {
        "map": {**double_pendulum.SCENE.defaults(values)["map"], "dt": CLASSIC_STEP},
        "view": {"show": "map"},
    },
)
