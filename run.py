#!/usr/bin/env python3
"""Set Pendula up in .venv, and run it. This file needs only the standard library.

python3 run.py                 open the window
python3 run.py test [ARGS]     run the tests; ARGS go to pytest
python3 run.py test --quick    run a part of them that touches every folder
python3 run.py check           run ruff, mypy and the import-layer check
python3 run.py docs            build the manual as a site, in build/site
python3 run.py ARGS            pendula ARGS
"""

from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = TOOLS / ("python.exe" if os.name == "nt" else "python")
INSTALLED = VENV / "pendula-installed"  # a fingerprint, then the extras
UNFINISHED = ROOT / "build" / "install-unfinished"  # outside .venv, to outlive its removal
CHECKED = ROOT / "build" / "packages-checked"  # the `packages_stamp` at which none was missing
DEBIAN_STATUS = Path("/var/lib/dpkg/status")
PREPARING_LIMIT = 180  # s
FOLDERS = {"app/pendula": ".", "scenes": "scenes", "shaders": "shaders", "assets": "assets"}

# Debian's packages, each with the library by which other distributions know it.
LIBRARIES = {
    "libegl1": "libEGL.so.1",
    "libgl1": "libGL.so.1",
    "libx11-xcb1": "libX11-xcb.so.1",
    "libdbus-1-3": "libdbus-1.so.3",
    "libfontconfig1": "libfontconfig.so.1",
    "libglib2.0-0": "libglib-2.0.so.0",
    "libxkbcommon-x11-0": "libxkbcommon-x11.so.0",
    "libxcb-cursor0": "libxcb-cursor.so.0",
    "libxcb-glx0": "libxcb-glx.so.0",
    "libxcb-icccm4": "libxcb-icccm.so.4",
    "libxcb-image0": "libxcb-image.so.0",
    "libxcb-keysyms1": "libxcb-keysyms.so.1",
    "libxcb-randr0": "libxcb-randr.so.0",
    "libxcb-render-util0": "libxcb-render-util.so.0",
    "libxcb-shape0": "libxcb-shape.so.0",
    "libxcb-sync1": "libxcb-sync.so.1",
    "libxcb-xfixes0": "libxcb-xfixes.so.0",
    "libxcb-xkb1": "libxcb-xkb.so.1",
    "libvulkan1": "libvulkan.so.1",
}
DRIVERS = ["libgl1-mesa-dri", "libglx-mesa0", "libegl-mesa0", "mesa-vulkan-drivers"]
DEVELOPER_EXTRAS = {"test", "cluster", "docs"}
TEST_PROGRAMS = {
    "xvfb": "Xvfb",
    "xauth": "xauth",
    "xdotool": "xdotool",
    "git": "git",
    "chromium": "chromium",
    "nodejs": "node",
    "npm": "npm",
}
VALIDATOR = "gltf-validator"  # Khronos', which the tests of models use
VALIDATOR_VERSION = "2.0.0-dev.3.10"


def say(message: str) -> None:
    """Tell the user, on standard error."""
    print(message, file=sys.stderr, flush=True)


def call(*command: object) -> int:
    """A step of the set-up. Standard output is kept clear for what `pendula` writes."""
    return subprocess.call([str(word) for word in command], stdout=sys.stderr)


def debian_packages() -> set[str]:
    """Name what is installed, and what it stands in for: libglib2.0-0t64 provides libglib2.0-0."""
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Provides}\n"]
    lines = subprocess.run(query, capture_output=True, text=True, check=False).stdout.splitlines()
    names = set()
    for line in lines:
        if line.startswith("installed "):
            names.update(line.replace(",", " ").split())
    return names


def packages_stamp() -> str:
    """Give text that changes with Debian's installed packages, and with those that are needed."""
    status = DEBIAN_STATUS.stat()
    return repr((status.st_mtime_ns, status.st_size, LIBRARIES, DRIVERS, sys.executable))


def loads(library: str) -> bool:
    """Say whether a shared library can be loaded."""
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(testing: bool) -> None:
    """Install the Linux packages that are missing, or name them. Most commands work without."""
    programs = {}
    if testing:
        programs = {deb: name for deb, name in TEST_PROGRAMS.items() if not shutil.which(name)}
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        missing = [name for name in LIBRARIES.values() if not loads(name)]
        missing += programs.values()
        if missing:
            say(f"Install these with your system's package manager: {' '.join(missing)}")
        return
    with suppress(OSError):  # asking dpkg would add a twentieth of a second to every start
        if not testing and CHECKED.read_text("utf-8") == packages_stamp():
            return
    missing = sorted({*LIBRARIES, *DRIVERS, *programs} - debian_packages())
    if not importlib.util.find_spec("ensurepip"):
        missing.append(f"python3.{sys.version_info.minor}-venv")
    if not missing:
        with suppress(OSError):
            CHECKED.parent.mkdir(exist_ok=True)
            CHECKED.write_text(packages_stamp(), "utf-8")
        return
    say(f"Pendula needs these system packages: {' '.join(missing)}")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not sudo or (shutil.which("sudo") and agrees("Install them with sudo?")):
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        call(*apt, "update")
        if call(*apt, "install", "--yes", "--no-install-recommends", *missing) == 0:
            return
    say(f"Going on without them. To install them, run as root: apt-get install {' '.join(missing)}")


def agrees(question: str) -> bool:
    """Ask for a yes or a no. Without a terminal, the answer is no."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def install(extras: set[str]) -> None:
    """Install Pendula with these extras into .venv, unless it is there already."""
    # An editable install points at this folder, so moving the folder is a change too.
    recipe = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    fingerprint = hashlib.sha256(recipe).hexdigest()
    # pip takes a half-written package for a whole one, so an interrupted install starts afresh.
    is_sound = PYTHON.exists() and not UNFINISHED.exists()
    record = []
    if is_sound and INSTALLED.exists():
        record = INSTALLED.read_text("utf-8").split()
    installed_extras = set(record[1:])
    if record[:1] == [fingerprint] and extras <= installed_extras:
        return

    say(f"Installing Pendula into {VENV}. The first time, this takes a few minutes.")
    UNFINISHED.parent.mkdir(exist_ok=True)
    UNFINISHED.touch()
    if not is_sound:
        try:
            venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"Could not make {VENV}: {error}")
    all_extras = sorted(extras | installed_extras)
    pip_install(all_extras)
    compile_bytecode()
    INSTALLED.write_text(" ".join([fingerprint, *all_extras]), "utf-8")
    prepare_first_scene()


def compile_bytecode() -> None:
    """Compile Pendula and its libraries on every core. pip would use one."""
    libraries_tests = r"site-packages.*\btests[/\\]"  # a quarter of their source
    options = ["-qq", "-j", "0", "-x", libraries_tests]
    folders = [VENV, *(ROOT / folder for folder in FOLDERS)]
    call(PYTHON, "-W", "ignore", "-m", "compileall", *options, *folders)


def prepare_first_scene() -> None:
    """Derive and compile what the window opens with. If that fails, the window will do it."""
    say("Preparing the first scene.")
    command = [str(PYTHON), "-P", "-m", "pendula.players.preparing"]
    with suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(command, capture_output=True, timeout=PREPARING_LIMIT, check=False)


def pip_install(extras: list[str]) -> None:
    """Have pip install this folder, with these extras. Exit if it fails."""
    target = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
    # Wheels alone: where the newest release has none, pip would otherwise try to compile it.
    options = ["--quiet", "--no-compile", "--only-binary=:all:", "--editable"]
    status = call(PYTHON, "-m", "pip", "install", *options, target)
    if status >= 0:  # pip was not killed. Being offline is no reason to lose the environment
        UNFINISHED.unlink()
    if status:
        sys.exit(
            "pip could not install Pendula: see its message above, then run this again. If it "
            "found no matching package, docs/installing.md has the Pythons that suit this system."
        )


def install_validator() -> None:
    """Have npm install the glTF validator into build/, unless it is there already."""
    build = ROOT / "build"
    with suppress(OSError, ValueError):
        manifest = (build / "node_modules" / VALIDATOR / "package.json").read_text("utf-8")
        if json.loads(manifest).get("version") == VALIDATOR_VERSION:
            return
    build.mkdir(exist_ok=True)
    npm = shutil.which("npm")
    options = ["--no-save", "--no-package-lock", "--ignore-scripts", "--no-audit", "--no-fund"]
    package = f"{VALIDATOR}@{VALIDATOR_VERSION}"
    if not npm or call(npm, "install", "--prefix", build, *options, package):
        say(f"npm could not install {package}, so the tests will not validate models.")


def check() -> int:
    """Run every static check, and return 1 if any of them fails."""
    # mypy and import-linter cannot follow pyproject.toml's mapping of folders, so they get a copy.
    tree = ROOT / "build" / "tree"
    shutil.rmtree(tree, ignore_errors=True)
    for folder, place in FOLDERS.items():
        shutil.copytree(
            ROOT / folder, tree / "pendula" / place, ignore=shutil.ignore_patterns("__pycache__")
        )
    shutil.copy(ROOT / "pyproject.toml", tree)
    checks = [
        (ROOT, ["ruff", "check", "."]),
        (ROOT, ["ruff", "format", "--check", "."]),
        (tree, ["mypy", "--cache-dir", ROOT / ".mypy_cache", "pendula"]),
        (tree, ["lint-imports", "--no-cache"]),
    ]
    failures = [
        subprocess.call([TOOLS / tool, *words], cwd=folder) != 0
        for folder, (tool, *words) in checks
    ]
    return int(any(failures))


def hand_over(module: str, arguments: list[str]) -> int:
    """Run a module with the environment's Python, in place of this process where possible."""
    command = [str(PYTHON), "-P", "-m", module, *arguments]
    if os.name != "nt":  # there, exec would return to the prompt at once
        os.execv(PYTHON, command)
    return subprocess.call(command)


def test(arguments: list[str]) -> int:
    """Run pytest on two cores, with these arguments."""
    os.chdir(ROOT)
    # pytest reads further arguments from a file that is named after an @.
    words = ["@tests/quick.txt" if word == "--quick" else word for word in arguments]
    return hand_over("pytest", ["-n", "2", "--dist", "loadfile", *words])


def build_manual() -> int:
    """Build the manual's site with Sphinx. Any warning, such as a broken link, fails it."""
    site = ROOT / "build" / "site"
    status = call(PYTHON, "-m", "sphinx", "--fail-on-warning", "-E", "-q", ROOT / "docs", site)
    if status == 0:
        say(f"The manual is at {site / 'index.html'}")
    return status


def main(arguments: list[str]) -> int:
    """Install what the command needs, and run it. Return its exit code."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"Pendula needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    command = arguments[0] if arguments else ""
    if sys.platform == "linux":
        install_system_packages(testing=command == "test")
    if command == "test":
        install(DEVELOPER_EXTRAS)
        install_validator()
        return test(arguments[1:])
    if command == "check":
        install(DEVELOPER_EXTRAS)
        return check()
    if command == "docs":
        install({"docs"})
        return build_manual()
    install(set())
    return hand_over("pendula", arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
