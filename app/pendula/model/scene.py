"""A scene's declaration: its values, and how they make a System."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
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
        notices: Lists what the values allow, but its author probably does not mean.
        about: Its "summary" and things to "try", if it has no about.toml.
        units: The units of any columns that it names, for labels.
        speed_unit: The unit of a trail's speed. A point in a state space has none.
        needs_assembly: Whether a start may have to be moved, to keep constraints or contacts.
        cost: An estimate of the work of compiling it, if that may be long.
        variant: Gives the scene of the same typed system with changes to its [values]. That is
            needed for a count, and for a key such as "x[i]". All those scenes share this function.
        spec: The [system] table, if it was typed as one. This is for the file, the editor and the
            view. Whatever else differs between scenes belongs in a field above.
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
    notices: Callable[[Values], list[str]] = lambda values: []
    about: Values | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    speed_unit: str = "m/s"
    needs_assembly: bool = False
    cost: float = 0
    variant: "Callable[[Values], Scene] | None" = None
    spec: SystemSpec | None = None

    @property
    def counts(self) -> Mapping[str, int]:
        """The values that decide how many parts a typed system has, by name."""
        return self.spec.repetition.counts if self.spec else {}


def system_of(scene: Scene, structure: Sequence[Hashable]) -> System:
    """Return the cached System of `scene` for a `structure` that `Scene.structure` gave."""
    return _built(scene.system, structure)


@lru_cache(maxsize=32)
def _built(build: Callable[..., System], structure: Sequence[Hashable]) -> System:
    """Cache by the builder, not the scene, so scenes with one builder share their maps too."""
    return build(*structure)
