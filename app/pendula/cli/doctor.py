import os
import shutil
import subprocess
import sys

from pendula.errors import PendulaError

_PACKAGES = {  # by the command that installs them, and then by what they give
    "apt install": {
        "OpenGL": "libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri",
        "fontconfig": "libfontconfig1",
        "Qt": "libxcb-cursor0 libxkbcommon-x11-0",
        "Vulkan": "libvulkan1 mesa-vulkan-drivers",
    },
    "dnf install": {
        "OpenGL": "mesa-libEGL mesa-libGL mesa-dri-drivers",
        "fontconfig": "fontconfig",
        "Qt": "xcb-util-cursor libxkbcommon-x11",
        "Vulkan": "vulkan-loader mesa-vulkan-drivers",
    },
    "pacman -S": {
        "OpenGL": "mesa libglvnd",
        "fontconfig": "fontconfig",
        "Qt": "xcb-util-cursor libxkbcommon-x11",
        "Vulkan": "vulkan-icd-loader vulkan-swrast",
    },
}
_REINSTALL = "Install PyQt6 again, with: pip install --force-reinstall PyQt6 PyQt6-Qt6"
_ELSEWHERE = {
    "darwin": "OpenGL and Metal come with macOS. Update it, and run Pendula from a desktop session.",
    "win32": "Install the latest graphics driver from Intel, AMD or NVIDIA.",
}


def remedy(missing: str) -> str:
    if sys.platform in _ELSEWHERE:
        return _REINSTALL if missing == "Qt" else _ELSEWHERE[sys.platform]
    for installer, packages in _PACKAGES.items():
        if shutil.which(installer.split()[0]):
            return f"As root, run: {installer} {packages[missing]}"
    return (
        f"Install with your package manager what Debian calls {_PACKAGES['apt install'][missing]}"
    )


def command() -> None:
    """Check OpenGL, Qt, the wgpu adapter and the cache, and say how to mend what is missing."""
    for name, check in (
        ("OpenGL", _opengl),
        ("Window", _window),
        ("wgpu", _wgpu),
        ("Cache", _cache),
    ):
        print(f"{name + ':':<8}{check()}", flush=True)


def _opengl() -> str:
    try:
        from pendula.render.offscreen import describe_opengl

        return describe_opengl()
    except (
        PendulaError,
        ImportError,
        OSError,
        RuntimeError,
    ) as error:  # vispy seeks libraries as it is imported
        reason = str(error.__cause__ or error)
        return f"missing ({reason}). {remedy('fontconfig' if 'fontconfig' in reason else 'OpenGL')}"


def _window() -> str:
    if sys.platform.startswith("linux") and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
        return "no display. Every other command works without one."
    # In another process, because Qt aborts the one in which it fails.
    probe = "from PyQt6.QtGui import QGuiApplication as A; a = A([]); print(a.platformName())"
    tried = subprocess.run(
        [sys.executable, "-c", probe], capture_output=True, text=True, check=False
    )
    if tried.returncode == 0:
        return f"Qt starts on {tried.stdout.strip()}"
    reason = next(
        (line for line in tried.stderr.splitlines() if "Error" in line or "qt.qpa" in line),
        "no reason given",
    )
    return f"Qt does not start ({reason}). A library may be missing. {remedy('Qt')}"


def _wgpu() -> str:
    from pendula.codegen.gpu import search

    gpu, faults = search()
    failed = "".join(f"\n{'':<8}Could not use {fault}" for fault in faults)
    if gpu is None:
        return f"no adapter, so numba computes maps. {remedy('Vulkan')}{failed}"
    remark = " (software: numba is faster)" if gpu.is_software else ""
    return f"adapter {gpu.name}{remark}{failed}"


def _cache() -> str:
    from pendula.codegen.cache import cache_folder, draft_folder

    folder = cache_folder()
    try:
        draft_folder().rmdir()
        size = sum(file.stat().st_size for file in folder.rglob("*"))
    except OSError as error:
        return f"{folder} cannot be written ({error.strerror}), so every start compiles. Set PENDULA_CACHE to move it."
    return f"{folder}, {size / 1e6:.1f} MB. It is safe to delete."
