import os
import subprocess
import sys
import tempfile

from pendula.errors import PendulaError

_DEBIAN = "On Debian or Ubuntu, `python3 run.py` offers to install it; by hand: apt install"


def command() -> None:
    """Check OpenGL, Qt, the wgpu adapter and the cache, and say how to mend what is missing."""
    for name, check in (("OpenGL", _opengl), ("Window", _window), ("wgpu", _wgpu), ("Cache", _cache)):
        print(f"{name + ':':<8}{check()}", flush=True)


def _opengl() -> str:
    from pendula.render.photograph import describe_opengl

    try:
        return describe_opengl()
    except PendulaError as error:
        return f"missing ({error.__cause__}). Install a graphics driver. {_DEBIAN} libegl1 libegl-mesa0 libgl1-mesa-dri"


def _window() -> str:
    if sys.platform.startswith("linux") and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return "no display. Every other command works without one."
    # In another process, because Qt aborts the one in which it fails.
    probe = "from PyQt6.QtGui import QGuiApplication as A; a = A([]); print(a.platformName())"
    tried = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=False)
    if tried.returncode == 0:
        return f"Qt starts on {tried.stdout.strip()}"
    reason = next(
        (line for line in tried.stderr.splitlines() if "Error" in line or "qt.qpa" in line), "no reason given"
    )
    return f"Qt does not start ({reason}). A library may be missing. {_DEBIAN} libxcb-cursor0 libxkbcommon-x11-0"


def _wgpu() -> str:
    from pendula.kernels.gpu import find_gpu

    gpu = find_gpu()
    if gpu is None:
        return f"no adapter, so numba computes maps. Install a Vulkan driver. {_DEBIAN} libvulkan1 mesa-vulkan-drivers"
    return f"adapter {gpu.name}" + (" (software: numba is faster)" if gpu.is_software else "")


def _cache() -> str:
    from pendula.kernels.cache import cache_folder

    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        size = sum(file.stat().st_size for file in folder.rglob("*"))
    except OSError as error:
        return f"{folder} cannot be written ({error.strerror}), so every start compiles. Set PENDULA_CACHE to move it."
    return f"{folder}, {size / 1e6:.1f} MB. It is safe to delete."
