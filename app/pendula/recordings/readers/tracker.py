"""Tracker's own file, .trk: the pixels of each point mass, put on its axes and its clock as Tracker would."""

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from pendula.errors import InputError, quoted
from pendula.recordings.columns import Array, Column, Table
from pendula.recordings.headings import printable
from pendula.recordings.limits import check_shape

_AXES = ("xorigin", "yorigin", "angle", "xscale", "yscale")


def read_tracker(text: str) -> Table:
    if (
        "<!DOCTYPE" in text
    ):  # only that can declare an entity, which could swell or name another file
        raise InputError(
            "It is XML with a DOCTYPE, which Tracker never writes. Export the table as CSV."
        )
    try:
        panel = fromstring(text.strip())
    except ParseError as error:
        raise InputError(
            f"Its XML is damaged: {error}. Save it again, or export the table as CSV."
        ) from None
    if not panel.get("class", "").endswith(".TrackerPanel"):
        raise InputError("It is XML, but not from Tracker. Export the table as CSV.")
    masses = [
        each
        for each in _objects(panel, "tracks/property")
        if each.get("class", "").endswith(".PointMass")
    ]
    tracks = [
        (_text(each, "name"), marks) for each in masses if len(marks := _by_frame(each, ("x", "y")))
    ]
    if not tracks:
        raise InputError(
            "It has no point mass with marked frames. Track one in Tracker, and save it again."
        )
    frames = np.unique(np.concatenate([marks[:, 0] for _, marks in tracks]))
    check_shape(len(frames), 1 + 2 * len(tracks))

    times, notices = _times(panel, frames)
    axes, unit = _axes(panel, frames), _text(panel, "length_unit")
    if (axes[:, 3:] == 1).all():
        unit = "px"
        notices.append(
            "Tracker's scale was left at 1, so x and y are in pixels. Fit a scale, as in x0 + s*sin(theta)."
        )
    if moving := _text(panel, "referenceframe"):
        notices.append(
            f"x and y are on Tracker's fixed axes, not in the frame of {quoted(moving)}."
        )
    columns = [Column("t", "s", times)]
    for number, (name, marks) in enumerate(tracks, 1):
        places, rows = np.full((len(frames), 2), np.nan), np.searchsorted(frames, marks[:, 0])
        places[rows] = _in_world(marks[:, 1:], axes[rows])
        columns += [
            Column(axis, unit, each, name or f"track {number}")
            for axis, each in zip("xy", places.T, strict=True)
        ]
    return Table("", columns, notices)


def _times(panel: Element, frames: Array) -> tuple[Array, list[str]]:
    """Tracker's clock shows `starttime` at the clip's first frame. Its times are in milliseconds."""
    clip, control = (
        next(_objects(panel, name), Element("")) for name in ("videoclip", "clipcontrol")
    )
    first, start, duration = (
        _number(clip, "startframe", 0),
        _number(clip, "starttime", 0),
        _number(control, "delta_t"),
    )
    if duration <= 0:
        raise InputError(
            "Its frames have no duration. Set the frame rate in Tracker's clip settings."
        )
    last = first + _number(clip, "stepsize", 1) * (_number(clip, "stepcount", np.inf) - 1)
    clock = _clock(_frame_times(clip), first, last, duration)
    times = (start + clock(frames)) / 1000
    if first <= frames[0] and frames[-1] <= last:
        return times, []
    end = (start + clock(np.array([min(last, frames[-1])]))[0]) / 1000
    span = f"--from {start / 1000:g} --to {end:g}"
    return times, [
        f"Some marked frames lie outside Tracker's clip. To leave them out, give {span}."
    ]


def _frame_times(clip: Element) -> Array:
    """Of every frame of the video. Older files have none."""
    listed = clip.find("property[@name='video']/object/property[@name='start_times']")
    text = "".join(listed.itertext()).strip("{} \n\t") if listed is not None else ""
    times = np.array([_finite(each, "time of a frame") for each in text.split(",") if text])
    if (np.diff(times) < 0).any():
        raise InputError("Its frames' times go backwards. Export the table as CSV.")
    return times


def _clock(
    frame_times: Array, first: float, last: float, duration: float
) -> Callable[[Array], Array]:
    """From frames to the time since the first. A phone drops frames, so each has a time of its own.

    Tracker stretches those so that their mean step over the clip is `duration`, which is how slow motion is undone.
    """
    numbers = np.arange(len(frame_times))
    last = min(last, len(frame_times) - 1)
    if not 0 <= first < last or frame_times[int(first)] == frame_times[int(last)]:
        return lambda frames: (frames - first) * duration
    begin, end = frame_times[int(first)], frame_times[int(last)]
    stretched = (frame_times - begin) * duration * (last - first) / (end - begin)

    def clock(frames: Array) -> Array:
        beyond = frames - np.clip(frames, 0, numbers[-1])  # a clip may go on after its video
        return np.asarray(np.interp(frames, numbers, stretched) + beyond * duration)

    return clock


def _axes(panel: Element, frames: Array) -> Array:
    """For each frame. Only key frames are saved, and each holds until the next."""
    keys = _by_frame(next(_objects(panel, "coords"), Element("")), _AXES)
    if not len(keys) or not keys[:, 4:].all():
        raise InputError(
            "Its axes are missing, or have a scale of 0. Set them in Tracker, and save it again."
        )
    return keys[np.maximum(np.searchsorted(keys[:, 0], frames, side="right") - 1, 0), 1:]


def _in_world(pixels: Array, axes: Array) -> Array:
    """A picture's y goes down, and the axes' angle is saved in degrees."""
    right, up = ((pixels - axes[:, :2]) * [1, -1]).T
    cos, sin = np.cos(angle := np.radians(axes[:, 2])), np.sin(angle)
    return np.column_stack(
        [(right * cos + up * sin) / axes[:, 3], (up * cos - right * sin) / axes[:, 4]]
    )


def _by_frame(owner: Element, names: tuple[str, ...]) -> Array:
    """Rows of a frame's number and those values, in the order of frames."""
    rows = [
        [
            _finite(entry.get("name", "").strip("[]"), "frame"),
            *(_number(data, name) for name in names),
        ]
        for entry in owner.iterfind("property[@name='framedata']/property")
        for data in entry.iterfind("object")
    ]
    return np.array(sorted(rows)).reshape(-1, 1 + len(names))


def _objects(owner: Element, path: str) -> Iterator[Element]:
    name, _, further = path.partition("/")
    return owner.iterfind("/".join(filter(None, [f"property[@name='{name}']", further, "object"])))


def _text(owner: Element, name: str) -> str:
    return printable(next((each.text or "" for each in owner if each.get("name") == name), ""))


def _number(owner: Element, name: str, default: float | None = None) -> float:
    text = next((each.text or "" for each in owner if each.get("name") == name), None)
    return default if text is None and default is not None else _finite(text or "", name)


def _finite(text: str, name: str) -> float:
    try:
        if abs(number := float(text.replace(",", "."))) < 1e15:
            return number
    except ValueError:
        pass
    found = quoted(printable(text)) if text else "missing"
    raise InputError(f"Its {name} is {found}, where a number belongs. Save it again in Tracker.")
