"""A film as a GIF that loops, written in memory that does not grow with its length.

All its frames share one palette, or still parts would flicker. That palette is not known until the
last frame is drawn, so the frames wait in a temporary file.
"""

import zlib
from collections.abc import Iterable, Iterator
from fractions import Fraction
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image, ImageChops

# The palette is chosen from small copies of some of the frames.
MAX_PALETTE_SAMPLES = 24
PALETTE_SAMPLE_SIZE = (320, 240)

MAX_UNSEEN_ERROR = 3  # of 255. A colour that is missed by no more is not dithered.

UNCHANGED = 255  # the last entry of the palette, which lets the frame before show through
KEEP_FRAME = 1  # the format's "disposal" that leaves a frame for the next to be drawn over
TRAILER = b";"


class _WaitingFrames:
    """RGB `frames` of one size, compressed into a temporary `file`.

    Attributes:
        size: Their width and height.
        count: How many there are.
    """

    def __init__(self, frames: Iterable[Image.Image], file: IO[bytes]) -> None:
        self._file = file
        self._lengths: list[int] = []
        for image in frames:
            self.size = image.size
            self._lengths.append(file.write(zlib.compress(image.tobytes(), level=1)))
        self.count = len(self._lengths)

    def every(self, stride: int) -> Iterator[Image.Image]:
        """Read one frame in every `stride`, from the first."""
        self._file.seek(0)
        for number, length in enumerate(self._lengths):
            compressed = self._file.read(length)
            if number % stride == 0:
                yield Image.frombytes("RGB", self.size, zlib.decompress(compressed))


def write_gif(file: BinaryIO, frames: Iterable[Image.Image], rate: Fraction, comment: str) -> None:
    """Write a GIF.

    Args:
        file: Where to write it.
        frames: RGB images of one size.
        rate: Frames a second.
        comment: Is stored in it.
    """
    with TemporaryFile() as spare_file:
        waiting = _WaitingFrames(frames, spare_file)
        palette = _shared_palette(waiting)
        file.write(_header(waiting.size, palette, comment))
        shown = np.full(waiting.size[::-1], UNCHANGED, np.uint8)
        for number, image in enumerate(waiting.every(1)):
            entries = _dithered(image, palette)
            # A GIF counts hundredths of a second. Rounding the frames' starts keeps its length.
            hundredths = round(100 * (number + 1) / rate) - round(100 * number / rate)
            patch, corner = _changed_part(shown, entries)
            options = {"duration": 10 * hundredths, "disposal": KEEP_FRAME}
            if number > 0:
                options["transparency"] = UNCHANGED
            file.writelines(GifImagePlugin.getdata(patch, corner, **options))
            shown = entries
        file.write(TRAILER)


def _shared_palette(frames: _WaitingFrames) -> Image.Image:
    """Choose colours that suit all the frames, and give them as an image that has that palette."""
    stride = 1 + frames.count // MAX_PALETTE_SAMPLES
    samples = [
        image.resize(PALETTE_SAMPLE_SIZE, Image.Resampling.NEAREST)
        for image in frames.every(stride)
    ]
    pixels = np.frombuffer(b"".join(sample.tobytes("raw", "RGBX") for sample in samples), np.uint32)
    colours, counts = np.unique(pixels, return_counts=True)
    # By the root of its count, the sky leaves more entries for small things, and less to search.
    weighted = np.repeat(colours, np.sqrt(counts).round().astype(int))
    row = Image.frombytes("RGB", (len(weighted), 1), weighted.tobytes(), "raw", "RGBX")
    return row.quantize(UNCHANGED, Image.Quantize.MEDIANCUT, kmeans=2)


def _dithered(image: Image.Image, palette: Image.Image) -> NDArray[np.uint8]:
    """Give each pixel's entry in a palette, so that smooth shades have no bands.

    Where the nearest colour is visibly off, every other pixel aims as far off on the other side.
    Unlike error diffusion, this depends on each pixel alone, so what is still does not shimmer.
    """
    nearest = image.quantize(palette=palette, dither=Image.Dither.NONE)
    shown = nearest.convert("RGB")
    visible = [0 if error <= MAX_UNSEEN_ERROR else error for error in range(256)] * 3
    lack = ImageChops.subtract(image, shown).point(visible)
    excess = ImageChops.subtract(shown, image).point(visible)
    aim = ImageChops.subtract(ImageChops.add(image, lack), excess)
    opposite = np.asarray(aim.quantize(palette=palette, dither=Image.Dither.NONE))
    entries = np.array(nearest)
    entries[::2, ::2] = opposite[::2, ::2]
    entries[1::2, 1::2] = opposite[1::2, 1::2]
    return entries


def _header(size: tuple[int, int], palette: Image.Image, comment: str) -> bytes:
    """Make all that comes before the first frame, with a palette of the full 256 entries."""
    colours = bytes(palette.getpalette() or [])
    blank = Image.new("P", size)
    blank.putpalette(colours.ljust(3 * 256, b"\0"))
    parts, _ = GifImagePlugin.getheader(blank, info={"loop": 0, "comment": comment})
    return b"".join(parts)


def _changed_part(
    old: NDArray[np.uint8], new: NDArray[np.uint8]
) -> tuple[Image.Image, tuple[int, int]]:
    """Give the patch that turns one frame's entries into the next's, and its upper left corner."""
    has_changed = new != old
    box = Image.fromarray(has_changed).getbbox() or (0, 0, 1, 1)  # a frame cannot be empty
    left, top, _, _ = box
    patch = Image.fromarray(np.where(has_changed, new, UNCHANGED)).crop(box)
    return patch, (left, top)
