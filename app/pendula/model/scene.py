"""A scene's declaration: its values, and how they make a System."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pendula.model.spec import SystemSpec
from pendula.model.system import System
from pendula.model.values import Value, Values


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
    spec: SystemSpec | None = None  # if it was typed as a [system] table


def system_of(scene: Scene, structure: Sequence[Hashable]) -> System:
    return _built(scene.system, structure)


@lru_cache(maxsize=32)  # by the builder, so that scenes which share one share its maps too
def _built(build: Callable[..., System], structure: Sequence[Hashable]) -> System:
    return build(*structure)
