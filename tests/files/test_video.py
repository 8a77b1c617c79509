"""Films as files: their frames, their memory, and an early end."""

import weakref
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from pendula.errors import Cancelled
from pendula.experiment.experiment import Experiment
from pendula.files.video import save_film

COLOURS = [(0, 0, 0), (255, 160, 0), (0, 200, 220), (255, 255, 255)]
PLACES = [0, 8, 8, 8, 40, 0, 24]  # of a square, which also stands still and comes back


def frame(place):
    image = Image.new("RGB", (64, 48), COLOURS[0])
    image.paste(COLOURS[3], (0, 40, 64, 48))
    image.paste(COLOURS[1 + place // 8 % 2], (place, 8, place + 16, 24))
    return image


def save(path, frames):
    save_film(path, frames, Fraction(25), Experiment.of("chain"))


def decoded(path):
    with av.open(str(path)) as film:
        return np.array([each.to_ndarray(format="rgb24") for each in film.decode()], int)


def test_a_gif_of_few_colours_is_exact_in_two_readers(tmp_path):
    frames = [frame(place) for place in PLACES]
    save(tmp_path / "a.gif", frames)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        by_pillow = [each.convert("RGB") for each in ImageSequence.Iterator(gif)]
    assert np.array_equal(by_pillow, frames)
    assert np.array_equal(decoded(tmp_path / "a.gif"), frames)


def test_a_gif_of_many_colours_is_on_average_nearer_than_its_nearest_colours(tmp_path):
    red, green = np.meshgrid(np.arange(0, 256, 2), np.arange(0, 256, 2))
    shades = np.dstack([red, green, 255 - red]).astype(np.uint8)
    save(tmp_path / "a.gif", [Image.fromarray(shades)] * 2)
    first, second = decoded(tmp_path / "a.gif").astype(int)
    palette = np.unique(first.reshape(-1, 3), axis=0)
    nearest = palette[np.linalg.norm(shades[:, :, None] - palette, axis=-1).argmin(axis=-1)]

    def error_of_squares(image):
        return np.abs((image - shades).reshape(64, 2, 64, 2, 3).mean(axis=(1, 3))).mean()

    assert error_of_squares(first) < 0.8 * error_of_squares(nearest)
    assert np.array_equal(first, second)


def test_an_mp4_has_every_frame_in_its_order(tmp_path):
    frames = [frame(place) for place in 9 * PLACES]
    save(tmp_path / "a.mp4", frames)
    errors = np.abs(decoded(tmp_path / "a.mp4") - np.array(frames, int))
    assert errors.mean(axis=(1, 2, 3)).max() < 3


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_frames_are_not_kept_in_memory(tmp_path, name):
    def frames():
        for place in 9 * PLACES:
            image = frame(place)
            references.append(weakref.ref(image))
            counts.append(sum(reference() is not None for reference in references))
            yield image

    references = []
    counts = []
    save(tmp_path / name, frames())
    assert max(counts) <= 2


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
@pytest.mark.parametrize("count", [0, 2, 60])
def test_a_film_that_is_cancelled_leaves_the_old_file(tmp_path, capfd, name, count):
    def frames():
        yield from (frame(number % 40) for number in range(count))
        raise Cancelled

    path = tmp_path / name
    path.write_bytes(b"mine")
    with pytest.raises(Cancelled):
        save(path, frames())
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"mine"]
    assert capfd.readouterr() == ("", "")
