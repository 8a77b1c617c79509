"""A scene's declaration: its values, and how they make a System."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from pendula.model.spec import SystemSpec
from pendula.model.system import System
from pendula.model.values import Value, Values


@dataclass(frozen=True, eq=False)
class Scene:
    """A system, with the values that users may set on it.

    Attributes:
        title: Its name in the window.
        order: Its place in the menu.
        declare: Lists its values. It is passed those that were given, unchecked, since some, such
            as `links` and `surface`, decide which others exist.
        system: Builds its System, from the arguments that `structure` gives.
        structure: Picks out of the values those that change the equations' form. All the others are
            run-time arguments, so changing them compiles nothing.
        computed: Gives further parameters that Python computes from the values, such as a gain. It
            also raises InputError for values that clash.
        defaults: Gives its own defaults for the tables `run`, `map` and `view`, from the values.
        chart_choice: The name of a Choice among sets of coordinates for the same motion, if it has
            one. The window can compare them.
        is_periodic: Whether a whole turn of an angle changes nothing.
        motion_scene: The scene in which a pixel of its map opens, if that is another.
        spec: The [system] table, if it was typed as one.
    """

    title: str
    order: int
    declare: Callable[[Values], Sequence[Value]]
    system: Callable[..., System]
    structure: Callable[[Values], tuple[Hashable, ...]] = lambda values: ()
    computed: Callable[[Values], Mapping[str, float]] = lambda values: {}
    defaults: Callable[[Values], Mapping[str, Values]] = lambda values: {}
    chart_choice: str = ""
    is_periodic: bool = True
    motion_scene: str = ""
    spec: SystemSpec | None = None


def system_of(scene: Scene, structure: Sequence[Hashable]) -> System:
    """Return the cached System of `scene` for a `structure` that `Scene.structure` gave."""
    return _built(scene.system, structure)


@lru_cache(maxsize=32)
def _built(build: Callable[..., System], structure: Sequence[Hashable]) -> System:
    """Cache by the builder, not the scene, so scenes with one builder share their maps too."""
    return build(*structure)
