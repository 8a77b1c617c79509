"""A scene's declaration: its values, and how they make a System."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from pendula.mechanics.linear import Design
from pendula.mechanics.spec import SystemSpec
from pendula.mechanics.system import System
from pendula.mechanics.values import Value, Values


@dataclass(frozen=True, eq=False)
class Scene:
    title: str
    order: int  # its place in the menu
    # Takes the values given so far, unchecked, since some decide which others exist: `links`, `surface`.
    declare: Callable[[Values], Sequence[Value]]
    # Called with `structure(values)`. All other values are run-time arguments, so they never recompile.
    system: Callable[..., System]
    structure: Callable[[Values], tuple[Hashable, ...]] = lambda values: ()
    # Further parameters that are computed in Python, such as a gain. Refuses values that clash.
    computed: Callable[[Values], Mapping[str, float]] = lambda values: {}
    # Its own defaults for the tables `run`, `map` and `view`.
    defaults: Callable[[Values], Mapping[str, Values]] = lambda values: {}
    chart_choice: str = ""  # a Choice among coordinates for the same motion, which can be compared
    is_periodic: bool = True  # whether a whole turn of an angle changes nothing
    motion_scene: str = ""  # where a pixel of its map opens, if not in this scene
    design: Callable[[Values], Design | None] = lambda values: None  # its linear controller, to be shown
    uncontrolled: Values = field(default_factory=dict)  # the values that switch its controller and noise off
    external: Values = field(default_factory=dict)  # those that hand control to the user's Python
    steered: str = ""  # a value that the arrow keys hold at an end of its slider
    spec: SystemSpec | None = None  # if it was typed as a [system] table
