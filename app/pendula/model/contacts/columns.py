"""The columns of a contact: its normal force, its friction and its speed of sliding."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pendula.algebra.graph import ZERO, Node, apply, dot, largest, total, where
from pendula.model.contact_modes import SLIDING
from pendula.model.system import Contact, contact_mode, friction_force


def size_of(vector: Sequence[Node]) -> Node:
    """Make the length of a `vector`."""
    return dot(vector, vector) ** 0.5


def slip_speed(point: Contact) -> Node:
    """Make the speed at which the surfaces at a `point` slide, whether or not they touch."""
    return size_of(point.slip)


def friction_vector(name: str, point: Contact) -> list[Node]:
    """Make the friction on the first side of a point, in the world's axes.

    Args:
        name: The point's name among the system's contacts.
        point: One with friction, whose site has tangents.
    """
    assert point.site is not None
    sizes = [friction_force(name, index) for index in range(len(point.slip))]
    return [dot(sizes, along_axis) for along_axis in zip(*point.site.tangents, strict=True)]


def whole_friction(points: Mapping[str, Contact]) -> Node:
    """Make the size of the friction of a contact with these `points`.

    Between two shapes it is the size of the sum over their points. Several pairs of shapes, or
    several faces of a gap, add their sizes.
    """
    groups: dict[tuple[str, ...], dict[str, Contact]] = defaultdict(dict)
    for name, point in points.items():
        if point.friction:
            groups[point.sides or (name,)][name] = point
    return total(map(_friction_of_group, groups.values()))


def _friction_of_group(points: Mapping[str, Contact]) -> Node:
    if len(points) == 1:
        ((name, point),) = points.items()
        return size_of([friction_force(name, index) for index in range(len(point.slip))])
    vectors = [friction_vector(name, point) for name, point in points.items()]
    return size_of([total(along_axis) for along_axis in zip(*vectors, strict=True)])


def fastest_slip(points: Mapping[str, Contact]) -> Node:
    """Make the greatest speed of sliding among those `points` that slide, or else 0.

    A stuck point's slip is only rounding. It counts as 0, so that a run can wait for slip_NAME > 0.
    """
    speeds = []
    for name, point in points.items():
        mode = contact_mode(name)
        slides = apply("equal", mode, SLIDING) if point.friction else mode > 0
        speeds.append(where(slides, slip_speed(point), 0))
    return largest(speeds or [ZERO])
