"""Installs from a copy of the working tree, with this environment's setuptools and dependencies: no network."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pendula.experiment.catalogue import gallery, scene_names
from support.paths import ROOT
from support.processes import python

FOLDERS = {
    "app/pendula": "pendula",
    **{name: f"pendula/{name}" for name in ("scenes", "shaders", "assets")},
}
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir"]


def files_in(folder):
    return {
        file.relative_to(folder)
        for file in folder.rglob("*.*")
        if not {"__pycache__", ".DS_Store"} & {*file.parts}
    }


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    for folder in (*FOLDERS, "tests"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in filter(Path.is_file, ROOT.glob("[!.]*")):
        shutil.copy(file, copy)
    return copy


def wheel(checkout):
    python("-m", "pip", "wheel", *OFFLINE, "--wheel-dir", checkout.parent, checkout)
    return next(checkout.parent.glob("pendula-*-py3-none-any.whl"))


def git_url(checkout):
    if not shutil.which("git"):
        pytest.skip("There is no git.")
    git = [
        "git",
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    shutil.copy(ROOT / ".gitignore", checkout)
    for words in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Test"]):
        subprocess.run([*git, *words], cwd=checkout, check=True, capture_output=True)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_install_is_whole_and_works_outside_the_checkout(
    requirement, checkout, tmp_path, monkeypatch
):
    for name in (
        "GIT_DIR",
        "GIT_INDEX_FILE",
        "GIT_WORK_TREE",
    ):  # under a git hook, these name the real repository
        monkeypatch.delenv(name, raising=False)
    site = tmp_path / "site"
    python(
        "-m", "pip", "install", *OFFLINE, "--no-compile", "--target", site, requirement(checkout)
    )
    assert {each.name for each in site.iterdir() if each.suffix != ".dist-info"} == {
        "bin",
        "pendula",
    }
    assert [script.stem for script in (site / "bin").iterdir()] == ["pendula"]
    expected = {
        place / file for folder, place in FOLDERS.items() for file in files_in(ROOT / folder)
    }
    expected = {file for file in expected if "pictures" not in file.parent.parts}  # the README's
    assert {"pendula" / file for file in files_in(site / "pendula")} == expected

    # The gallery's files are all there, and one shows that they are found.
    names = [name for name in scene_names() if name == "pendulum" or name not in gallery()]
    script = f"""
import sys, pendula
for name in {names}:
    pendula.load(name)
print(len(pendula.load("double-pendulum").run(1)["t"]))
print(all(module.__file__.startswith({str(site)!r}) for name, module in sys.modules.items() if "pendula." in name))
"""
    assert python("-c", script, cwd=tmp_path, PYTHONPATH=site).split() == ["101", "True"]
