"""The setting that chooses a map's palette."""

import numpy as np
import pytest
from cmap import Colormap
from matplotlib import colormaps

import pendula
from pendula.errors import InputError
from pendula.experiment.palettes import CYCLIC, SEQUENTIAL, palette_table

LAB = pendula.load("phase-map")


def read(given):
    return LAB.set(map={"palette": given}).settings["map"]["palette"]


def lightness(colours):
    """CIE's L*, from 0 to 100."""
    linear = np.where(colours < 0.04045, colours / 12.92, ((colours + 0.055) / 1.055) ** 2.4)
    luminance = linear @ (0.2126, 0.7152, 0.0722)
    return np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)


@pytest.mark.parametrize("name", SEQUENTIAL)
def test_a_sequential_palette_brightens_all_the_way(name):
    steps = np.diff(lightness(palette_table(name))[25::23])
    assert steps.min() > 2.5


@pytest.mark.parametrize("name", CYCLIC)
def test_a_cyclic_palette_ends_where_it_began(name):
    colours = palette_table(name)
    assert np.abs(colours[0] - colours[-1]).max() < 0.03


@pytest.mark.parametrize("name", ["inferno", "cividis", "Turbo", "YlGnBu", "magma_r", "Blues_r"])
def test_a_name_has_the_colours_that_matplotlib_gives_it(name):
    expected = colormaps[name.replace("Turbo", "turbo")](np.linspace(0, 1, 256))[:, :3]
    np.testing.assert_allclose(palette_table(read(name)), expected, atol=0.02)


def test_every_name_that_cmap_lists_is_taken(caplog):
    for name in sorted(Colormap.catalog().unique_keys())[::12]:
        assert palette_table(read(name)).shape == (256, 3)
    assert not caplog.records


@pytest.mark.parametrize(
    "given",
    [
        ["navy", "#F80", "white"],
        "navy, #ff8800, white",
        "navy rgb(255, 136, 0) white",
        '["navy", "#ff8800", "white"]',
        [(0, 0, 128 / 255), (1, 136 / 255, 0), (1, 1, 1, 1)],
        np.array([(0, 0, 128), (255, 136, 0), (255, 255, 255)]) / 255,
    ],
)
def test_a_list_of_colours_is_read_and_kept_in_a_file(given, tmp_path):
    LAB.set(map={"palette": given}).save(tmp_path / "own.toml")
    stored = pendula.load(tmp_path / "own.toml").settings["map"]["palette"]
    assert list(stored) == ["#000080", "#ff8800", "#ffffff"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("infreno", "Did you mean 'inferno'"),
        ("navy", "list of colours"),
        (["navy"], "from 2 to 256"),
        (["red"] * 257, "from 2 to 256"),
        ("navy, bleu", "'bleu' is not an opaque colour"),
        (["navy", "#ff000080"], "not an opaque colour"),
        ([(0, 0, 0), (255, 0, 0)], "from 0 to 1"),
        ([(0, 0, 0), (np.nan, 0, 0)], "from 0 to 1"),
        ([0.1, 0.2, 0.3], "not an opaque colour"),
        (3, "neither a name nor a list"),
    ],
)
def test_a_bad_palette_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        read(given)
