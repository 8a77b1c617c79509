"""The problems of benchmarks/contacts.py in MuJoCo, with the settings that it advises against slip."""

import math
from typing import NamedTuple

import mujoco

G = 9.81
WORLD = """
<mujoco>
  <option timestep="5e-4" cone="elliptic" impratio="10" noslip_iterations="5" gravity="{gravity}"/>
  <default><geom solref="0.002 1" friction="{mu} 0 0" mass="1"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    {contents}
  </worldbody>
</mujoco>
"""
PLANAR = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>'
SLIDING = "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0", "0 0 1"))
BALL = '<body pos="0 0 0.1"><freejoint/><geom size="0.1"/></body>'
# Its ends are tiny spheres. The wall's priority makes that contact smooth.
LADDER = f"""
<geom type="plane" size="0 0 1" zaxis="1 0 0" condim="1" priority="1"/>
<body pos="1e-6 0 1e-6">{PLANAR}
  <inertial pos="0 0 0" mass="1" diaginertia="{1 / 3} {1 / 3} {1 / 3}"/>
  <geom size="1e-6" pos="1 0 0"/><geom size="1e-6" pos="-1 0 0"/>
</body>
"""


class Setting(NamedTuple):
    contents: str
    mu: float
    velocity: list[float]
    position: list[float] | None = None
    gravity: tuple[float, float, float] = (0, 0, -G)


def box(half_sizes, height):
    return f'<body pos="0 0 {height}">{PLANAR}<geom type="box" size="{half_sizes}"/></body>'


_SLOPE = math.atan(0.3)
_LEAN = math.radians(10)
SETTINGS = {
    "incline": Setting(
        box("0.15 0.1 0.05", 0.05), 0.3, [3, 0, 0], gravity=(-G / 2, 0, -G * math.sqrt(3) / 2)
    ),
    "across": Setting(
        f'<body pos="0 0 0.1">{SLIDING}<geom size="0.1"/></body>',
        0.3,
        [1, 0, 0],
        gravity=(0, G * math.sin(_SLOPE), -G * math.cos(_SLOPE)),
    ),
    "bowled": Setting(BALL, 0.2, [5, 0, 0, 0, 0, 0]),
    "spinning": Setting(BALL, 0.2, [2, 0, 0, 30, -20, 5]),
    "ladder": Setting(LADDER, 0.2, [0, 0, 0], [0.5, math.sqrt(3) / 2, math.pi / 3]),
    "rocking": Setting(
        box("0.1 0.1 0.4", 0),
        1,
        [0, 0, 0],
        [0, 0.1 * math.sin(_LEAN) + 0.4 * math.cos(_LEAN), _LEAN],
    ),
}


class Simulation:
    def __init__(self, name):
        self.setting = SETTINGS[name]
        fields = self.setting._asdict() | {"gravity": " ".join(map(str, self.setting.gravity))}
        self.model = mujoco.MjModel.from_xml_string(WORLD.format(**fields))
        self.data = mujoco.MjData(self.model)

    def start(self):
        mujoco.mj_resetData(self.model, self.data)
        self.data.qvel[:] = self.setting.velocity
        if self.setting.position:
            self.data.qpos[:] = self.setting.position

    def run(self, seconds):
        self.start()
        mujoco.mj_step(self.model, self.data, round(seconds / self.model.opt.timestep))
        return self.data

    def time_of_turn(self, count):
        """When the angle passes through zero for that time, by interpolation between steps."""
        self.start()
        while count:
            before = self.data.qpos[2]
            mujoco.mj_step(self.model, self.data)
            after = self.data.qpos[2]
            count -= before * after < 0
        return self.data.time - self.model.opt.timestep * after / (after - before)
