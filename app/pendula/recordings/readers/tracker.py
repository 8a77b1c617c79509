"""From Tracker's own file, .trk, to a table.

The file is XML, in which each object has named properties. It holds the pixel of each point mass in
each marked frame. Those are put on the file's axes and its clock, as Tracker itself would.
"""

from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, fromstring

import numpy as np

from pendula.errors import InputError, Message, Setting, quoted
from pendula.recordings.columns import Array, Column, FoundTable
from pendula.recordings.headings import printable
from pendula.recordings.limits import check_shape

_AXES_PROPERTIES = ("xorigin", "yorigin", "angle", "xscale", "yscale")
_MILLISECONDS = 1000  # in a second. Tracker's times are in them.
_MAX_NUMBER = 1e15


class _Track(NamedTuple):
    """A point mass: its `name`, its marked `frames` in order, and their (frames, 2) `pixels`."""

    name: str
    frames: Array
    pixels: Array


class _FrameAxes(NamedTuple):
    """Tracker's axes in each of some frames.

    Attributes:
        origins: In pixels, with the shape (frames, 2).
        angles: In degrees, with the shape (frames,).
        scales: The pixels in a unit of length along x and y, with the shape (frames, 2).
    """

    origins: Array
    angles: Array
    scales: Array


def read_tracker(text: str) -> FoundTable:
    """Read the `text` of a .trk as a table of the time, and of x and y for each point mass."""
    panel = _parse_panel(text)
    tracks = _tracks_in(panel)
    frames = np.unique(np.concatenate([track.frames for track in tracks]))
    check_shape(len(frames), 1 + 2 * len(tracks))
    times, notices = _times_and_notices(panel, frames)
    axes = _axes_at(panel, frames)

    unit = _text_of(panel, "length_unit")
    if (axes.scales == 1).all():
        unit = "px"
        notices.append(
            "Tracker's scale was left at 1, so x and y are in pixels. "
            "Fit a scale, as in x0 + s*sin(theta)."
        )
    moving_frame = _text_of(panel, "referenceframe")
    if moving_frame:
        notices.append(
            f"x and y are on Tracker's fixed axes, not in the frame of {quoted(moving_frame)}."
        )

    columns = [Column("t", "s", times)]
    for number, track in enumerate(tracks, 1):
        pixels = np.full((len(frames), 2), np.nan)  # for the frames in which it is not marked
        pixels[np.searchsorted(frames, track.frames)] = track.pixels
        x, y = _on_axes(pixels, axes)
        run = track.name or f"track {number}"
        columns += [Column("x", unit, x, run), Column("y", unit, y, run)]
    return FoundTable("", columns, notices)


def _parse_panel(text: str) -> Element:
    """Parse the XML, and give its root, which must be Tracker's panel."""
    if "<!DOCTYPE" in text:  # only that can declare an entity, which could swell or name a file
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
    return panel


def _tracks_in(panel: Element) -> list[_Track]:
    """List the point masses that have marked frames. There must be one."""
    tracks = []
    for track in panel.iterfind("property[@name='tracks']/property/object"):
        if track.get("class", "").endswith(".PointMass"):
            frames, pixels = _frame_data(track, ("x", "y"))
            if len(frames):
                tracks.append(_Track(_text_of(track, "name"), frames, pixels))
    if not tracks:
        raise InputError(
            "It has no point mass with marked frames. Track one in Tracker, and save it again."
        )
    return tracks


# The clock


def _times_and_notices(panel: Element, frames: Array) -> tuple[Array, list[str]]:
    """Give the frames' times in seconds, and a notice if any lie outside Tracker's clip.

    `panel` is the root of the XML, and `frames` are frame numbers, ascending. The clip is the
    stretch of the video that the user chose in Tracker, whose own times are in milliseconds.
    """
    clip = _object_in(panel, "videoclip")
    first_frame = _number_of(clip, "startframe", 0)
    start_time = _number_of(clip, "starttime", 0)  # what the clock shows at that frame
    frame_duration = _number_of(_object_in(panel, "clipcontrol"), "delta_t")
    if frame_duration <= 0:
        raise InputError(
            "Its frames have no duration. Set the frame rate in Tracker's clip settings."
        )
    frames_per_step = _number_of(clip, "stepsize", 1)
    last_frame = first_frame + frames_per_step * (_number_of(clip, "stepcount", np.inf) - 1)
    elapsed = _elapsed_time(_video_times(clip), first_frame, last_frame, frame_duration)
    times = (start_time + elapsed(frames)) / _MILLISECONDS
    if first_frame <= frames[0] and frames[-1] <= last_frame:
        return times, []

    last_used = min(last_frame, frames[-1])
    end_time = start_time + elapsed(np.array([last_used]))[0]
    notice = Message(
        "Some marked frames lie outside Tracker's clip. To leave them out, give ",
        Setting("begin", f"{start_time / _MILLISECONDS:g}"),
        " ",
        Setting("end", f"{end_time / _MILLISECONDS:g}"),
        ".",
    )
    return times, [notice]


def _video_times(clip: Element) -> Array:
    """Give the time of every frame of the video. Files from older Trackers have none."""
    stored = clip.find("property[@name='video']/object/property[@name='start_times']")
    if stored is None:
        return np.empty(0)
    text = "".join(stored.itertext()).strip("{} \n\t")
    if not text:
        return np.empty(0)
    times = np.array([_read_number(time, "time of a frame") for time in text.split(",")])
    if (np.diff(times) < 0).any():
        raise InputError("Its frames' times go backwards. Export the table as CSV.")
    return times


def _elapsed_time(
    video_times: Array, first: float, last: float, frame_duration: float
) -> Callable[[Array], Array]:
    """Make the function from frames' numbers to the milliseconds since the clip's first frame.

    A phone drops frames, so each has a time of its own. Tracker scales those so that their mean
    step from the clip's `first` frame to its `last` is `frame_duration`, which undoes slow motion.

    `video_times` has the time of every frame of the video. If it is empty or of no use, the frames
    are evenly spaced.
    """
    last = min(last, len(video_times) - 1)
    if not 0 <= first < last or video_times[int(first)] == video_times[int(last)]:
        return lambda frames: (frames - first) * frame_duration
    begin = video_times[int(first)]
    end = video_times[int(last)]
    scaled_times = (video_times - begin) * frame_duration * (last - first) / (end - begin)
    video_frames = np.arange(len(video_times))

    def elapsed(frames: Array) -> Array:
        beyond = frames - np.clip(frames, 0, video_frames[-1])  # a clip may outlast its video
        return np.asarray(np.interp(frames, video_frames, scaled_times) + beyond * frame_duration)

    return elapsed


# The axes


def _axes_at(panel: Element, frames: Array) -> _FrameAxes:
    """Give the axes in each frame. Only key frames are saved, and each holds until the next."""
    key_frames, values = _frame_data(_object_in(panel, "coords"), _AXES_PROPERTIES)
    keys = _FrameAxes(origins=values[:, :2], angles=values[:, 2], scales=values[:, 3:])
    if not len(key_frames) or not keys.scales.all():
        raise InputError(
            "Its axes are missing, or have a scale of 0. Set them in Tracker, and save it again."
        )
    latest = np.maximum(np.searchsorted(key_frames, frames, side="right") - 1, 0)
    return _FrameAxes(keys.origins[latest], keys.angles[latest], keys.scales[latest])


def _on_axes(pixels: Array, axes: _FrameAxes) -> tuple[Array, Array]:
    """Convert pixels, of shape (frames, 2), to x and y on each frame's axes."""
    right, down = (pixels - axes.origins).T
    up = -down
    angles = np.radians(axes.angles)
    cos = np.cos(angles)
    sin = np.sin(angles)
    x = (right * cos + up * sin) / axes.scales[:, 0]
    y = (up * cos - right * sin) / axes.scales[:, 1]
    return x, y


# The XML


def _frame_data(owner: Element, names: tuple[str, ...]) -> tuple[Array, Array]:
    """Give the frames for which an object has data, in order, and those (frames, names) numbers.

    `owner` is the object's XML, and `names` are the properties to read in each frame.
    """
    rows = []
    for entry in owner.iterfind("property[@name='framedata']/property"):
        for data in entry.iterfind("object"):
            frame = _read_number(entry.get("name", "").strip("[]"), "frame")
            rows.append([frame, *(_number_of(data, name) for name in names)])
    table = np.array(sorted(rows)).reshape(-1, 1 + len(names))
    return table[:, 0], table[:, 1:]


def _object_in(owner: Element, name: str) -> Element:
    """Give the object that a property holds, or an empty one if there is none."""
    return next(owner.iterfind(f"property[@name='{name}']/object"), Element(""))


def _property(owner: Element, name: str) -> str | None:
    """Give a property's text as it is written, or None if the object lacks it."""
    for child in owner:
        if child.get("name") == name:
            return child.text or ""
    return None


def _text_of(owner: Element, name: str) -> str:
    """Give a property as printable text, which is "" if it is missing."""
    return printable(_property(owner, name) or "")


def _number_of(owner: Element, name: str, default: float | None = None) -> float:
    """Give a property as a number. It may be missing only if there is a default."""
    text = _property(owner, name)
    if text is None and default is not None:
        return default
    return _read_number(text or "", name)


def _read_number(text: str, name: str) -> float:
    """Read a finite number with either decimal mark, or raise an InputError that gives its name."""
    try:
        number = float(text.replace(",", "."))
        if abs(number) < _MAX_NUMBER:
            return number
    except ValueError:
        pass
    found = quoted(printable(text)) if text else "missing"
    raise InputError(f"Its {name} is {found}, where a number belongs. Save it again in Tracker.")
