"""Screenshots, bursts, films and models, with no display."""

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import pendula
from pendula.experiment import catalogue
from pendula.files.sources import open_source

SOURCES = [
    *catalogue.scene_names(),
    *(f"{name}:{preset}" for name in catalogue.scene_names() for preset in catalogue.presets(name)),
]


@pytest.fixture
def shot(cli, tmp_path):
    def take(source, *flags, name="shot.png"):
        assert cli("shot", source, *flags, "-o", tmp_path / name)[0] == 0
        return Image.open(tmp_path / name)

    return take


def frames_of(path):
    with av.open(str(path)) as film:
        return np.array([frame.to_ndarray(format="rgb24") for frame in film.decode()], int)


def difference(one, other):
    return np.abs(np.asarray(one, int) - np.asarray(other, int)).mean()


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.filterwarnings("error::pendula.PendulaWarning")
def test_every_scene_and_preset_draws_in_frame_without_a_warning(source, shot, tmp_path, caplog):
    experiment = open_source(source).changed(map={"size": 48})
    pendula.Lab(experiment).save(tmp_path / "a.toml")
    lit = np.asarray(shot(tmp_path / "a.toml", "--time", 3, "--size", "320x180")).max(axis=-1) > 125
    rows, columns = np.nonzero(lit)
    assert max(np.ptp(rows) / 180, np.ptp(columns) / 320) > 0.4
    assert not caplog.records
    if experiment.view.show == "map" and experiment.view.clean:  # it fills the frame
        return
    assert not lit[0].any() or experiment.name == "spherical-pendulum"  # its line runs off
    assert not lit[-1].any() or experiment.name in ("spherical-pendulum", "bowling-ball")  # lane
    assert not lit[:, [0, -1]].any() or experiment.name in (
        "spherical-pendulum",
        "cart-pole",
        "bicycle",
        "bowling-ball",
    )  # rail, track, lane


def test_a_large_screenshot_is_framed_like_a_small_one_and_opaque(shot):
    small = shot("spherical-pendulum", "--time", 3, "--size", "800x600", name="small.png")
    large = shot("spherical-pendulum", "--time", 3, "--size", "4000x3000")
    assert (large.size, large.mode) == ((4000, 3000), "RGB")
    assert difference(large.reduce(5), small) < 0.5


def test_a_transparent_one_is_the_same_over_the_sky(shot):
    opaque = shot("chain", "--size", 200, name="a.png")
    clear = shot("chain", "--size", 200, "--transparent")
    assert clear.getpixel((0, 0))[3] == 0
    assert (
        difference(
            Image.alpha_composite(Image.new("RGBA", clear.size, "#10141c"), clear).convert("RGB"),
            opaque,
        )
        < 0.5
    )


@pytest.mark.parametrize(
    "source", ["double-pendulum:fan", "double-pendulum:twins", "cart-pole", "foucault"]
)
def test_a_picture_makes_itself_again_with_its_trail_and_copies(shot, tmp_path, source):
    first = shot(source, "--time", 8.01, "--size", 160, name="first.png")
    assert difference(shot(tmp_path / "first.png", "--size", 160), first) == 0


def test_a_picture_of_a_typed_system_holds_the_system(shot, tmp_path):
    pendula.build(
        ["x", "y"], {"x": 1, "y_dot": 2}, lagrangian="x_dot^2 + y_dot^2 - x^2 - y^2"
    ).save(tmp_path / "a.toml")
    shot(tmp_path / "a.toml", "--time", 1, "--size", 64)
    assert pendula.load(tmp_path / "shot.png").run(2)["y"][[0, -1]] == pytest.approx(
        2 * np.sin([1, 2])
    )


def test_bursts_are_numbered_and_never_overwrite(cli, tmp_path):
    (tmp_path / "b-0002.png").write_text("mine", "utf-8")
    for _ in range(2):
        assert (
            cli(
                "shot",
                "chain",
                "--size",
                32,
                "--burst",
                2,
                "--every",
                0.5,
                "-o",
                tmp_path / "b.png",
            ).code
            == 0
        )
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        f"b-000{number}.png" for number in range(2, 7)
    ]
    assert (tmp_path / "b-0002.png").read_text("utf-8") == "mine"
    assert [open_source(tmp_path / f"b-000{number}.png").snapshot.time for number in (3, 4, 5)] == [
        0,
        0.5,
        0,
    ]


def test_a_film_has_its_frames_at_their_times_and_holds_its_experiment(cli, shot, tmp_path):
    path = tmp_path / "a.mp4"
    outcome = cli(
        "record",
        "chain",
        "--set",
        "g=7",
        "--time",
        1.5,
        "--fps",
        8,
        "--size",
        "321x181",
        "-o",
        path,
    )
    frames = frames_of(path)
    assert frames.shape == (12, 182, 322, 3)
    assert "322x182" in outcome.stderr
    with av.open(str(path)) as film:
        assert (film.streams[0].codec_context.name, film.duration) == ("h264", 1_500_000)
    still = shot(path, "--time", 0.75, "--size", "322x182")
    assert np.argmin([difference(frame, still) for frame in frames]) == 6
    assert difference(frames[6], still) < 2.5
    assert pendula.load(path).values["g"] == 7


def test_full_hd_comes_out_as_asked(cli, tmp_path):
    assert cli("record", "chain", "--time", 1, "--fps", 2, "-o", tmp_path / "a.mp4").stderr == ""
    assert frames_of(tmp_path / "a.mp4").shape == (2, 1080, 1920, 3)


def test_an_orbit_turns_the_camera(cli, shot, tmp_path):
    still = 'scene = "chain"\n[values]\ng = 0\n[view]\ncamera = [{}, 10, 1]'
    (tmp_path / "a.toml").write_text(still.format(0), "utf-8")
    cli(
        "record",
        tmp_path / "a.toml",
        "--time",
        1,
        "--fps",
        4,
        "--size",
        200,
        "--orbit",
        360,
        "-o",
        tmp_path / "a.mp4",
    )
    (tmp_path / "a.toml").write_text(still.format(180), "utf-8")
    behind = shot(tmp_path / "a.toml", "--size", 200)
    assert np.argmin([difference(frame, behind) for frame in frames_of(tmp_path / "a.mp4")]) == 2


@pytest.mark.parametrize("fps", [30, 60])
def test_a_gif_lasts_as_long_as_asked(cli, tmp_path, fps):
    outcome = cli(
        "record", "chain", "--time", 1, "--fps", fps, "--size", 64, "-o", tmp_path / "a.gif"
    )
    durations = [
        frame.info["duration"] for frame in ImageSequence.Iterator(Image.open(tmp_path / "a.gif"))
    ]
    assert (sum(durations), min(durations) >= 20, "50" in outcome.stderr) == (1000, True, fps > 50)
    assert pendula.load(tmp_path / "a.gif").values["links"] == 3


def test_a_map_grows_or_zooms(cli, shot, tmp_path):
    source = tmp_path / "a.toml"
    film = tmp_path / "a.mp4"
    source.write_text('scene = "phase-map"\n[map]\nsize = 64\ntime = 3', "utf-8")
    cli("record", source, "--time", 3, "--fps", 1, "--size", 240, "-o", film)
    warm = [(frame[..., 0] > frame[..., 2] + 20).sum() for frame in frames_of(film)]
    assert warm[0] < warm[1] < warm[2]
    cli(
        "record",
        source,
        "--time",
        3,
        "--fps",
        1,
        "--size",
        240,
        "--zoom",
        "--x",
        "theta1=2:2.2",
        "-o",
        film,
    )
    whole, region = (shot(path, "--time", 3, "--size", 240).copy() for path in (source, film))
    first, _, last = frames_of(film)
    assert max(difference(first, whole), difference(last, region)) < 4 < difference(whole, region)


@pytest.mark.parametrize(
    ("scene", "name", "values"),
    [("double-pendulum", "m2", (4, 2.25, 0.5)), ("cart-pole", "delay", (0, 0.05, 0.1))],
)
def test_a_film_of_a_map_runs_through_a_parameter(cli, shot, tmp_path, scene, name, values):
    source = tmp_path / "a.toml"
    film = tmp_path / "a.mp4"
    source.write_text(
        f'scene = "{scene}"\n[map]\nsize = 48\ntime = 3\n[view]\nshow = "map"', "utf-8"
    )
    over = f"{name}={values[0]}:{values[-1]}"
    assert (
        cli(
            "record", source, "--time", 3, "--fps", 1, "--size", 140, "--over", over, "-o", film
        ).code
        == 0
    )
    stills = [
        shot(source, "--set", f"{name}={value}", "--time", 3, "--size", 140).copy()
        for value in values
    ]
    gaps = np.array([[difference(frame, still) for still in stills] for frame in frames_of(film)])
    assert gaps.argmin(axis=1).tolist() == [0, 1, 2]
    assert gaps.diagonal().max() < 4


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--time 1 --size 8194x100 -o a.mp4", "8,192"),
        ("--time 0.001 -o a.mp4", "single frame"),
        ("--time 1 --fps 0 -o a.mp4", "fps"),
        ("--time 600 -o a.gif", "limit"),
        ("--time 1 -o a.avi", ".mp4 or .gif"),
        ("--time 1 --zoom -o a.mp4", "whole region"),
        ("--time 1 --over m22=1:2 -o a.mp4", "Did you mean 'm2'"),
        ("--time 1 --over theta1=1:2 -o a.mp4", "an axis of the map"),
        ("--time 1 --over links=2:4 -o a.mp4", "does not vary smoothly"),
        ("--time 1 --over m2=1:-1 -o a.mp4", "m2"),
        ("--time 1 --over m2 -o a.mp4", "NAME=A:B"),
    ],
)
def test_a_bad_film_is_refused_before_it_starts(cli, tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    outcome = cli("record", "chain", *flags.split())
    assert (outcome.code, list(tmp_path.iterdir())) == (2, [])
    assert words in outcome.stderr


def test_a_strangers_film_gets_a_clear_message(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as film:
        stream = film.add_stream("libx264", 1, width=16, height=16)
        film.mux([*stream.encode(av.VideoFrame(16, 16)), *stream.encode()])
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "a.mp4").read_bytes()[:100])
    for name, words in (("a.mp4", "holds no experiment"), ("cut.mp4", "damaged")):
        with pytest.raises(pendula.InputError, match=words):
            pendula.load(tmp_path / name)
