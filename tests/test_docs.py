"""The manual's examples run, and say what is so."""

import inspect
import math
import re
import runpy
import shlex
import shutil

import numpy as np
import pytest

import pendula
from pendula.cli import COMMANDS
from pendula.maps.measures import MEASURES
from support.motion import read_csv
from support.paths import ROOT
from support.processes import python

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted((ROOT / "docs").glob("*.md")),
]


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    """Does what a page tells its reader to. Returns what the commands printed, and the Python's names."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        printed, names = "", {}
        pattern = r"(?:(?:as|Add this to) `([\w.]+)`:\s*)?```(toml|sh|python)\n(.*?)```"
        for file, language, code in re.findall(
            pattern, (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL
        ):
            if file:
                with (tmp_path / file).open("a", encoding="utf-8") as opened:
                    opened.write(code)
            elif language == "python":
                exec(code, names)
            for line in code.splitlines() if language == "sh" else ():
                outcome = cli(*shlex.split(line)[1:])
                assert outcome.code == 0, outcome.stderr
                printed += outcome.stdout
        return printed, names

    return run


def test_the_tutorial(follow, tmp_path):
    printed, names = follow("tutorial.md")
    settled = math.acos(9.81 / 25)
    assert read_csv((tmp_path / "hoop.csv").read_text("utf-8"))["theta"][-1] == pytest.approx(
        settled, abs=1e-6
    )
    assert f"{settled:.4f}" in (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    assert "sum  -0.20000" in printed
    assert names["hoop"].linearize()["equilibrium"] == pytest.approx([settled, 0])
    basins = pendula.load(tmp_path / "basins.png").map(size=20).values
    assert np.abs(basins) == pytest.approx(math.sin(settled), abs=0.05)
    assert np.mean(basins > 0) == 0.5

    held, coasting, thrown, typed = (
        read_csv((tmp_path / f"{name}.csv").read_text("utf-8"))
        for name in ("wire", "coasting", "throw", "printed")
    )
    assert typed["theta"][-1] == pytest.approx(settled, abs=1e-6)
    assert thrown["lambda_cord"].max() == pytest.approx(3 * 9.81, rel=1e-3)
    assert thrown["ball_z"].min() >= 0
    assert thrown["ball_x"][-1] == pytest.approx(6)
    # The cart's modes: (k - (M + m) ω²)(g - l ω²) = m l ω⁴.
    for squared in np.roots([2, -20 - 3 * 9.81, 20 * 9.81]):
        assert f"{math.sqrt(squared):.6f}"[:5] in printed
    assert (held["z"][-1], held["lambda_wire"][-1]) == pytest.approx((-0.3924, 25), abs=1e-5)
    momentum = (1 + np.sin(coasting["theta"]) ** 2) * coasting["phi_dot"]
    assert momentum == pytest.approx(momentum[0], rel=1e-3)
    assert coasting["phi_dot"].min() == pytest.approx(4, abs=0.2)


def test_the_tutorial_of_a_fit(follow, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    printed, names = follow("fitting.md")
    length, deviation = names["result"]["values"]["l"], names["result"]["uncertainty"]["l"]
    assert (
        abs(length - runpy.run_path(str(ROOT / "docs" / "make_phone.py"))["LENGTH"]) < 2 * deviation
    )
    for quoted in re.findall(
        r"[\d.]+ ± [\d.]+ m", (ROOT / "docs" / "fitting.md").read_text("utf-8")
    ):
        assert quoted in printed


def test_the_example_of_a_constraint_and_a_contact(follow, tmp_path):
    follow("mechanisms.md")
    path = read_csv((tmp_path / "swing.csv").read_text("utf-8"))
    assert (path["x"][0], path["x"].min()) == pytest.approx((0.9, -0.5), abs=0.01)
    assert path["lambda_rod"][0] == pytest.approx(-9.81 * math.sqrt(1 - 0.9**2))


def test_the_bowled_ball_ends_rolling(follow, tmp_path):
    follow("contacts.md")
    rows = np.genfromtxt(tmp_path / "bowl.csv", delimiter=",", names=True)
    assert rows["ball_x_dot"][-1] == pytest.approx(25 / 7)
    assert rows["slip_floor"][-1] == pytest.approx(0, abs=1e-12)


def test_the_textbook_problem_has_the_books_answer(follow, tmp_path):
    follow("problems.md")
    crate = read_csv((tmp_path / "crate.csv").read_text("utf-8"))
    assert crate["t"][-1] == pytest.approx(0.2 * 50 * 9.81 / 100)
    path = read_csv((tmp_path / "atwood.csv").read_text("utf-8"))
    last = [path[name][-1] for name in ("z2", "a", "lambda_left", "lambda_right")]
    assert last == pytest.approx([1, 9.81 / 7, 3 * 9.81 * 6 / 7, 2 * 9.81 * 8 / 7])


def test_the_example_controller_balances(follow, tmp_path):
    follow("control.md")
    assert read_csv((tmp_path / "arm.csv").read_text("utf-8"))["theta"][-1] == pytest.approx(
        math.pi
    )
    assert np.abs(read_csv((tmp_path / "mine.csv").read_text("utf-8"))["phi"] - math.pi).max() < 0.2


def test_the_python_page_runs_and_names_all_that_is_public(follow):
    names = follow("python.md")[1]
    assert names["flips"].values.shape == (64, 64)
    # x'' = x + u: Riccati's equation gives the gain 1 + √(1 + q₁) on x.
    assert names["held"].run(0)["u"][0] == pytest.approx(-3)
    names["cart"] = pendula.load("cart-pole").stepper()
    text = (ROOT / "docs" / "python.md").read_text("utf-8")
    members = {
        name for kind in ("lab", "path", "flips", "equations", "cart") for name in dir(names[kind])
    }
    public = [name for name in (*pendula.__all__, *members - {*dir(dict)}) if name[0] != "_"]
    assert [name for name in public if f"`{name}" not in text] == []


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("commands.md", "swing.csv"),
        ("files.md", "heavy.csv"),
        ("films.md", "moon.mp4"),
        ("instruments.md", "doubling.png"),
        ("orbits.md", "loop.toml"),
        ("maps.md", "mass.npy"),
        ("models.md", "bounce.glb"),
        ("pages.md", "chaos.csv"),
        ("runs.md", "flip.csv"),
        ("scenes.md", "cone.csv"),
        ("systems.md", "spring.csv"),
        ("values.md", "swing.csv"),
    ],
)
def test_a_pages_examples_run(follow, tmp_path, page, written):
    follow(page)
    assert (tmp_path / written).stat().st_size > 0


def test_the_examples_of_modes_give_the_double_pendulums_frequencies(follow):
    printed, _ = follow("modes.md")
    for sign in (-1, 1):
        assert f"{math.sqrt(9.81 * (2 + sign * math.sqrt(2))):.6f}"[:6] in printed


def test_every_public_function_documents_each_argument():
    public = [getattr(pendula, name) for name in pendula.__all__]
    functions = [member for member in public if inspect.isfunction(member)]
    for kind in filter(inspect.isclass, public):
        methods = inspect.getmembers(kind, inspect.isfunction)
        functions += [
            method for name, method in methods if name[0] != "_" and not hasattr(dict, name)
        ]
    assert pendula.Lab.fit in functions
    for function in functions:
        for name in inspect.signature(function).parameters.keys() - {"self"}:
            assert re.search(rf"(?m)^ +\**{name}: ", function.__doc__), (function, name)


def test_the_site_builds_without_a_warning(tmp_path):
    python("-m", "sphinx", "--fail-on-warning", "-q", ROOT / "docs", tmp_path)
    reference = (tmp_path / "reference.html").read_text("utf-8")
    assert [name for name in pendula.__all__ if f'id="pendula.{name}"' not in reference] == []
    assert "time_column" in reference


@pytest.mark.parametrize(
    "page",
    [ROOT / "CONTRIBUTING.md", ROOT / "docs" / "architecture.md"],
    ids=lambda page: page.name,
)
def test_the_files_that_a_guide_names_exist(page):
    paths = re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", page.read_text("utf-8"))
    assert paths
    roots = (ROOT, ROOT / "app" / "pendula")
    missing = [path for path in paths if not any((root / path).exists() for root in roots)]
    assert [path for path in missing if not path.startswith("build/")] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_is_in_the_manual(cli, command):
    flags = set(re.findall(r"--[a-z]+", cli(command, "--help").stdout)) - {"--help", "--output"}
    assert flags <= set(re.findall(r"--[a-z]+", (ROOT / "docs" / "commands.md").read_text("utf-8")))


def test_every_measure_is_in_the_manual_and_the_help(cli):
    page = (ROOT / "docs" / "maps.md").read_text("utf-8")
    for text in (page, pendula.Lab.map.__doc__, cli("map", "--help").stdout):
        assert [form for form in MEASURES if form not in re.sub(r"-\n +", "-", text)] == []


def test_the_values_page_is_current():
    maker = runpy.run_path(str(ROOT / "docs" / "make_values.py"))
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "Run docs/make_values.py."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists()
        if heading:
            headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8"))
            assert heading in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
