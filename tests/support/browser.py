"""A real Chromium, offline, in which a page is opened as a reader would open it."""

import io
import shutil
from base64 import b64decode
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, sync_playwright
from scipy import ndimage, optimize

import pendula
from pendula.experiment.experiment import Experiment
from pendula.players.start import player_at
from pendula.views.camera import FOCAL_LENGTH, Lens

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
PHONE = (390, 844)
LAPTOP = (1280, 720)
PATIENCE = 120_000  # ms, since a busy machine draws in software

FLAGS = [
    "--enable-unsafe-swiftshader",  # WebGL without a card
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

# It ends after the viewer has drawn whatever was last asked of it.
NEXT_FRAMES = "async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame) }"


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


class Reader:
    """Has a page open, and notes whatever that asks for or complains of."""

    def __init__(self, browser: Browser, path: Path, size=PHONE, scale=1, slide=""):
        self.requests: list[str] = []
        self.errors: list[str] = []
        width, height = size
        self._context = browser.new_context(
            viewport={"width": width, "height": height},
            device_scale_factor=scale,
            is_mobile=size == PHONE,
            has_touch=True,
            offline=True,
        )
        self._address = path.resolve().as_uri()
        self.page = self._context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.on("request", lambda request: self._note_request(request.url))
        self.page.on("websocket", lambda socket: self._note_request(socket.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note_message)
        self.page.goto(self._address + slide)
        self.page.wait_for_selector("body.drawn, #trouble:not([hidden])", state="attached")
        if not self.errors:
            self.page.wait_for_selector("body.drawn")
        self._touches = self._context.new_cdp_session(self.page)

    def _note_request(self, address: str) -> None:
        if not address.startswith((self._address, "data:", "blob:")):
            self.requests.append(address)

    def _note_message(self, message) -> None:
        if message.type == "error":
            self.errors.append(message.text)

    def close(self) -> None:
        self._context.close()

    @property
    def time(self) -> float:
        return float(self.page.input_value("#timeline"))

    def text(self, selector: str) -> str:
        return self.page.text_content(selector)

    def scrub_to(self, time: float) -> None:
        """Put the timeline at a time, which also pauses."""
        self.page.eval_on_selector(
            "#timeline",
            "(slider, time) => { slider.value = time; slider.dispatchEvent(new Event('input')) }",
            time,
        )
        self.settle()

    def settle(self) -> None:
        self.page.evaluate(NEXT_FRAMES)

    def touch(self, kind: str, *fingers: tuple[float, float]) -> None:
        points = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(fingers)]
        self._touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def drag(self, *paths) -> None:
        """Move a finger along each path, from one point of the screen to another."""
        for step, fingers in enumerate(np.linspace(*np.swapaxes(paths, 0, 1), 4).tolist()):
            self.touch("touchMove" if step else "touchStart", *fingers)
        self.touch("touchEnd")
        self.settle()

    def view(self) -> Image.Image:
        """Give the pixels of the 3D view, without the lettering that lies over it."""
        address = self.page.evaluate("document.querySelector('canvas[data-engine]').toDataURL()")
        return Image.open(io.BytesIO(b64decode(address.partition(",")[2]))).convert("RGB")

    def screen(self) -> Image.Image:
        return Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")


def patch_of(image: Image.Image, centre, reach: int) -> np.ndarray:
    """Cut a square out of a picture. A little blur hides how each renderer smooths its edges."""
    x, y = np.round(centre).astype(int)
    patch = np.asarray(image.crop((x - reach, y - reach, x + reach, y + reach)), float)
    return ndimage.gaussian_filter(patch, (0.8, 0.8, 0))


def shows_any_shift(patch: np.ndarray) -> bool:
    """Say whether a patch has edges both ways. The middle of a rod could slide along it unseen."""
    slopes = np.reshape(np.gradient(patch, axis=(0, 1)), (2, -1))
    weakest, strongest = np.linalg.eigvalsh(slopes @ slopes.T)
    return weakest > 0.1 * strongest


def shift_between(first: Image.Image, second: Image.Image, centre, radius: float) -> float:
    """Measure how many pixels apart two pictures have whatever is within a radius of a centre."""
    reach = round(min(radius, 40)) + 5
    while reach < 150 and not shows_any_shift(patch_of(first, centre, reach)):
        reach = round(1.4 * reach)
    margin = 6
    fixed, moving = (patch_of(image, centre, reach + margin) for image in (first, second))
    inside = np.s_[margin:-margin, margin:-margin]

    def mismatch(shift):
        moved = ndimage.shift(moving, (*shift, 0), order=1, mode="nearest")
        return np.abs(moved - fixed)[inside].mean()

    nearest = min(product(range(-4, 5), repeat=2), key=mismatch)
    start = np.add(nearest, [(0, 0), (0.4, 0), (0, 0.4)])
    options = {"initial_simplex": start, "xatol": 0.02}
    best = optimize.minimize(mismatch, nearest, method="Nelder-Mead", options=options)
    return float(np.hypot(*best.x))


def bodies_in_picture(experiment: Experiment, time: float, size) -> list[tuple[np.ndarray, float]]:
    """Say where to look for each body that is in a picture: its centre and radius, in pixels."""
    with closing(player_at(experiment, time)) as player:
        picture = player.picture()
        centres = player.view.bodies(player.playback.now)
        radii = player.view.radii
    lens = Lens(picture.camera, picture.framing, size[0] / size[1])
    found = []
    for centre, radius in zip(centres, radii, strict=True):
        across, up = lens.project(centre)
        pixels_per_metre = FOCAL_LENGTH * size[1] / 2 / np.linalg.norm(centre - lens.eye)
        if 0 < across < 1 and 0 < up < 1:
            found.append((np.multiply((across, 1 - up), size), radius * pixels_per_metre))
    return found


def worst_shift(view: Image.Image, lab: pendula.Lab, time: float) -> float:
    """Give the furthest that any body in a page's view is from its place in `shot`, in pixels."""
    shot = lab.shot(time, view.size, caption="")
    bodies = bodies_in_picture(lab._experiment, time, view.size)
    return max(shift_between(shot, view, centre, radius) for centre, radius in bodies)


def changed_pixels(first: Image.Image, second: Image.Image) -> int:
    difference = np.abs(np.asarray(first, int) - np.asarray(second, int)).max(axis=-1)
    return int((difference > 24).sum())
