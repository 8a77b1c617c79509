"""run.py's decisions, in an empty project and with stand-ins for pip and apt."""

import importlib.util
import io
import shutil
import subprocess
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from support.paths import ROOT
from support.processes import python

EXTRAS = {"test", "cluster", "docs"}


@pytest.fixture
def script(tmp_path, monkeypatch):
    """`script.steps` records what it would have done."""
    (tmp_path / "pyproject.toml").write_text("one", "utf-8")
    spec = importlib.util.spec_from_file_location("run", shutil.copy(ROOT / "run.py", tmp_path))
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    script.steps = []

    def create(folder, **options):
        script.steps.append("venv")
        shutil.rmtree(folder, ignore_errors=True)
        script.TOOLS.mkdir(parents=True)
        script.PYTHON.touch()

    script.call = lambda *words: script.steps.append(" ".join(map(str, words))) or 0
    script.venv = SimpleNamespace(create=create)
    return script


def install(script, *extras):
    script.steps.clear()
    script.install(set(extras))
    return [
        step if step == "venv" else step.partition(" -m ")[2].split()[0] for step in script.steps
    ]


def test_it_needs_only_the_standard_library():
    assert (
        python(
            "-S", "-c", f"import runpy; print('main' in runpy.run_path({str(ROOT / 'run.py')!r}))"
        )
        == "True\n"
    )


def test_it_installs_again_only_for_a_change(script):
    assert install(script) == ["venv", "pip", "compileall"]
    assert install(script) == []
    assert install(script, "test") == ["pip", "compileall"]
    assert install(script) == install(script, "test") == []
    (script.ROOT / "pyproject.toml").write_text("two", "utf-8")
    assert install(script) == ["pip", "compileall"]
    assert script.steps[0].endswith(f"--only-binary=:all: --editable {script.ROOT}[test]")


@pytest.mark.parametrize(
    "outcome", [Mock(returncode=0), Mock(returncode=1), OSError(), subprocess.TimeoutExpired("", 1)]
)
def test_it_prepares_the_first_scene_once_whatever_comes_of_that(script, monkeypatch, outcome):
    run = Mock(side_effect=[outcome])
    monkeypatch.setattr(subprocess, "run", run)
    install(script)
    assert install(script) == []
    module = run.call_args.args[0][-1]
    assert importlib.util.find_spec(module).name == "pendula.players.preparing"


def interrupt(*words):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("pip", "afresh"),
    [(interrupt, True), (lambda *_: -9, True), (lambda *_: 1, False)],
    ids=["^C", "kill", "offline"],
)
def test_an_install_that_did_not_finish_is_done_again(script, pip, afresh):
    install(script)
    working, script.call = script.call, pip
    with pytest.raises((KeyboardInterrupt, SystemExit)):
        install(script, "test")
    script.call = working
    assert install(script, "test") == ["venv"] * afresh + ["pip", "compileall"]


@pytest.mark.parametrize(
    ("user", "answer", "installer"),
    [(0, None, "env"), (1, "y\n", "sudo"), (1, "\n", None), (1, None, None)],
)
def test_on_debian_it_installs_as_root_or_after_asking(
    script, monkeypatch, capsys, user, answer, installer
):
    script.debian_packages = lambda: {*script.LIBRARIES, *script.DRIVERS} - {"libegl1"}
    monkeypatch.setattr("shutil.which", lambda name: name != "Xvfb")
    monkeypatch.setattr("os.geteuid", lambda: user, raising=False)
    monkeypatch.setattr(
        "sys.stdin",
        SimpleNamespace(isatty=lambda: bool(answer), readline=io.StringIO(answer).readline),
    )
    script.install_system_packages(testing=True)
    if installer:
        assert script.steps[-1].startswith(installer)
        assert script.steps[-1].endswith("--no-install-recommends libegl1 xvfb")
    else:
        assert script.steps == []
        assert "apt-get install libegl1 xvfb" in capsys.readouterr().err


def test_dpkg_is_asked_again_only_once_its_packages_have_changed(script, monkeypatch, tmp_path):
    script.DEBIAN_STATUS = tmp_path / "status"
    script.DEBIAN_STATUS.write_text("before", "utf-8")
    script.debian_packages = Mock(return_value={*script.LIBRARIES, *script.DRIVERS})
    monkeypatch.setattr("shutil.which", lambda name: True)
    script.install_system_packages(testing=False)
    script.install_system_packages(testing=False)
    assert script.debian_packages.call_count == 1
    script.DEBIAN_STATUS.write_text("and after", "utf-8")
    script.install_system_packages(testing=False)
    assert script.debian_packages.call_count == 2


def test_elsewhere_it_names_what_is_missing(script, monkeypatch, capsys):
    script.loads = lambda library: library != "libEGL.so.1"
    monkeypatch.setattr("shutil.which", lambda name: None)
    script.install_system_packages(testing=False)
    assert capsys.readouterr().err.endswith(": libEGL.so.1\n")
    assert script.steps == []


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], [set(), "pendula"]),
        (["run", "test"], [set(), "pendula", "run", "test"]),
        (["test", "-x"], [EXTRAS, "pytest", "-n", "2", "--dist", "loadfile", "-x"]),
        (
            ["test", "--quick"],
            [EXTRAS, "pytest", "-n", "2", "--dist", "loadfile", "@tests/quick.txt"],
        ),
    ],
)
def test_arguments_are_handed_on(script, monkeypatch, arguments, expected):
    monkeypatch.chdir(script.ROOT)
    script.install_system_packages = lambda testing: None
    script.install = script.steps.append
    script.install_validator = Mock()
    script.hand_over = lambda module, words: script.steps.extend([module, *words]) or 3
    assert (script.main(arguments), script.steps) == (3, expected)
    assert script.install_validator.called == ("pytest" in expected)


@pytest.mark.parametrize("installed", [None, "{", '{"version": "1.0"}', '{"version": "WANTED"}'])
def test_the_validator_is_installed_unless_its_version_is_there(script, monkeypatch, installed):
    monkeypatch.setattr("shutil.which", lambda name: name)
    if installed:
        folder = script.ROOT / "build" / "node_modules" / "gltf-validator"
        folder.mkdir(parents=True)
        manifest = installed.replace("WANTED", script.VALIDATOR_VERSION)
        (folder / "package.json").write_text(manifest, "utf-8")
    script.install_validator()
    expected = [] if "WANTED" in str(installed) else [["npm", "install"]]
    assert [step.split()[:2] for step in script.steps] == expected


@pytest.mark.parametrize("failing", [None, "ruff", "mypy", "lint-imports"])
def test_check_runs_every_tool_and_fails_if_one_does(script, monkeypatch, failing):
    for folder in script.FOLDERS:
        (script.ROOT / folder).mkdir(parents=True)
        (script.ROOT / folder / "a.py").touch()
    monkeypatch.setattr(
        "subprocess.call", lambda words, cwd: script.call(words[0].name) or words[0].name == failing
    )
    assert (script.check(), script.steps) == (
        bool(failing),
        ["ruff", "ruff", "mypy", "lint-imports"],
    )
    assert (script.ROOT / "build/tree/pendula/scenes/a.py").exists()


def test_the_quick_tests_touch_every_folder():
    quick = [ROOT / line for line in (ROOT / "tests" / "quick.txt").read_text("utf-8").split()]
    assert [file for file in quick if not file.is_file()] == []
    folders = {file.parent.name for file in (ROOT / "app" / "pendula").glob("*/__init__.py")}
    assert folders | {"scenes"} <= {file.relative_to(ROOT / "tests").parts[0] for file in quick}
