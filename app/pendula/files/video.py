"""Films that carry the experiment which made them: H.264 in MP4, or GIF."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

from PIL import Image

from pendula.errors import ForeignFile, InputError, PendulaError
from pendula.experiment.experiment import Experiment
from pendula.files.linked_files import exported_text
from pendula.files.output import FILM, writing

MARK = "# Pendula experiment\n"  # begins our comment, to tell it from those of other programs
BT709 = 1  # FFmpeg's number for the colours of HD video


def is_film(start: bytes) -> bool:
    return start[4:8] == b"ftyp" or start.startswith(b"GIF8")


def save_film(
    path: Path, frames: Iterable[Image.Image], rate: Fraction, experiment: Experiment
) -> None:
    encode = _gif if path.suffix.lower() == ".gif" else _mp4
    with writing(path, FILM, experiment) as file:
        encode(file, frames, rate, MARK + exported_text(experiment))


def _mp4(file: BinaryIO, frames: Iterable[Image.Image], rate: Fraction, comment: str) -> None:
    """Each frame goes to the disk as it comes. The index is then moved to the front, where browsers want it."""
    import av

    # FFmpeg opens the file itself: given a Python file that fails, PyAV prints a traceback.
    name = f"file:/dev/fd/{file.name}" if isinstance(file.name, int) else f"file:{file.name}"
    try:
        with av.open(
            name, "w", format="mp4", container_options={"movflags": "faststart"}
        ) as container:
            container.metadata["comment"] = comment
            stream = container.add_stream("libx264", rate, {"crf": "17", "preset": "faster"})
            coder = stream.codec_context
            coder.pix_fmt, coder.colorspace, coder.color_primaries, coder.color_trc = (
                "yuv420p",
                BT709,
                BT709,
                BT709,
            )
            for number, image in enumerate(frames):
                if number == 0:
                    coder.width, coder.height = image.size
                frame = av.VideoFrame.from_image(image).reformat(
                    format="yuv420p", dst_colorspace="itu709"
                )  # type: ignore[no-untyped-call]
                frame.pts, frame.time_base = number, 1 / rate
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except OSError:
        raise  # `writing` names the file
    except av.FFmpegError as error:
        raise PendulaError(f"The video could not be encoded: {error}.") from None


def _gif(file: BinaryIO, frames: Iterable[Image.Image], rate: Fraction, comment: str) -> None:
    """With one palette for all frames, or still parts would flicker."""
    images = list(frames)
    samples = [
        image.resize((320, 240), Image.Resampling.NEAREST)
        for image in images[:: 1 + len(images) // 24]
    ]
    sheet = Image.frombytes(
        "RGB", (320, 240 * len(samples)), b"".join(each.tobytes() for each in samples)
    )
    palette = sheet.quantize(255, Image.Quantize.MEDIANCUT, kmeans=2)
    for number, image in enumerate(images):
        images[number] = image.quantize(palette=palette, dither=Image.Dither.NONE)
    # A GIF counts in hundredths of a second. Rounding each frame's end, not its length, keeps the total right.
    ends = [10 * round(100 * number / rate) for number in range(len(images) + 1)]
    durations = [end - start for start, end in pairwise(ends)]
    images[0].save(
        file,
        "GIF",
        save_all=True,
        append_images=images[1:],
        duration=durations,
        loop=0,
        comment=comment,
    )


def embedded_text(path: Path) -> str:
    import av

    try:
        with path.open("rb") as file:
            if file.read(4) == b"GIF8":
                with Image.open(path, formats=["GIF"]) as animation:
                    comment = bytes(animation.info.get("comment", b"")).decode(errors="replace")
            else:
                file.seek(0)
                with av.open(file, format="mp4", metadata_errors="replace") as container:
                    comment = container.metadata.get("comment", "")
    except (av.FFmpegError, OSError, ValueError, Image.DecompressionBombError):
        raise InputError("The film is damaged, or is not an MP4 or a GIF.") from None
    if not comment.startswith(MARK):
        raise ForeignFile("film")
    return comment
