"""The example notebook in a real kernel with no display, and then that kernel as a browser would use it."""

import base64
import io
import os
import re
import time
from itertools import count

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from nbclient.util import run_sync
from PIL import Image

from support.paths import ROOT

EXAMPLE = ROOT / "examples" / "pendubot.ipynb"
WIDGET = "application/vnd.jupyter.widget-view+json"
PATIENCE = 120  # s


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    client = NotebookClient(nbformat.read(EXAMPLE, 4), timeout=PATIENCE)
    blind = {
        name: value
        for name, value in os.environ.items()
        if name not in ("DISPLAY", "WAYLAND_DISPLAY")
    }
    with client.setup_kernel(cwd=tmp_path_factory.mktemp("notebook"), env=blind):
        for index, cell in enumerate(client.nb.cells):
            client.execute_cell(cell, index)
        yield client


@pytest.fixture(scope="module")
def browser(notebook):
    client = notebook.km.blocking_client()
    client.session.session = "browser"  # the kernel tells its clients apart by this
    client.start_channels()
    client.wait_for_ready(PATIENCE)
    yield client
    client.stop_channels()


def run(browser, code, watch=lambda message: None):
    """The reply's content."""
    reply = browser.execute_interactive(
        code, output_hook=watch, timeout=PATIENCE, stop_on_error=False
    )
    return reply["content"]


def shown(notebook, ending, kind):
    (cell,) = (
        cell
        for cell in notebook.nb.cells
        if cell.cell_type == "code" and cell.source.endswith(ending)
    )
    return [output.data[kind] for output in cell.outputs if kind in output.get("data", ())]


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"), int)


def test_it_is_stored_without_outputs():
    assert not any(
        cell.get("outputs") or cell.get("execution_count")
        for cell in nbformat.read(EXAMPLE, 4).cells
    )


def test_it_gives_no_warning_and_leaves_no_progress_bar(notebook):
    outputs = [output for cell in notebook.nb.cells for output in cell.get("outputs", ())]
    assert [
        each for each in outputs if each.output_type == "stream" or "<progress" in str(each)
    ] == []


@pytest.mark.parametrize(
    "ending", ["\npendubot", "run(time=10)", "size=300)", 'plot("u")', "view(time=2)"]
)
def test_each_result_shows_one_picture_in_colour(notebook, ending):
    (picture,) = shown(notebook, ending, "image/png")
    assert np.count_nonzero(np.ptp(pixels(base64.b64decode(picture)), axis=-1) > 100) > 500


def test_the_equations_are_typeset(notebook):
    (latex,) = shown(notebook, "equations()", "text/latex")
    assert (
        r"\frac{4 l^{2} m \ddot{\theta}_{1}}{3}" in latex
    )  # a bar about its end, and a mass there


def test_it_balances_within_the_motors_limit(browser):
    ends = "max(abs(path[name][-1] - float(sp.pi)) for name in ('theta1', 'theta2'))"
    assert run(browser, f"assert {ends} < 0.01 and abs(path['u']).max() <= 1.5")["status"] == "ok"


def test_the_view_is_drawn_again_when_dragged_or_zoomed_and_only_then(notebook, browser):
    widget, subshell = (
        shown(notebook, "view(time=2)", WIDGET)[-1],
        None,
    )  # the first is for its errors
    if "kernel subshells" in browser.kernel_info(reply=True)["content"].get(
        "supported_features", ()
    ):
        browser.control_channel.send(
            browser.session.msg("create_subshell_request", {})
        )  # as JupyterLab does
        subshell = browser.get_control_msg(timeout=PATIENCE)["content"]["subshell_id"]

    def send(**data):
        message = browser.session.msg("comm_msg", {"comm_id": widget["model_id"], "data": data})
        message["header"]["subshell_id"] = subshell
        browser.shell_channel.send(message)

    def frame_after(*events):
        """The lossless one, which follows once the view is at rest."""
        for event in events:
            send(
                method="custom", content={"x": 300, "y": 200, "button": 1, "modifiers": []} | event
            )
        frames = count()
        while True:
            if (message := browser.get_iopub_msg(timeout=20))["buffers"]:
                frame = message["content"]["data"]["content"]
                assert next(frames) < 10, "It never comes to rest."
                feedback = {
                    "index": frame["index"],
                    "timestamp": frame["timestamp"],
                    "localtime": time.time(),
                }
                send(method="update", state={"_frame_feedback": feedback})
                if frame["mimetype"] == "image/png":
                    return pixels(message["buffers"][0])

    def frame_unlike(before, *events):
        """A slow machine may come to rest between the events."""
        frame = frame_after(*events)
        while np.array_equal(frame, before):
            frame = frame_after()
        return frame

    send(method="update", state={"_has_visible_views": True})
    first = frame_after({"type": "resize", "width": 320, "height": 240, "ratio": 1})
    assert first.shape == (240, 320, 3)
    turned = frame_unlike(
        first, {"type": "pointer_down"}, {"type": "pointer_move", "x": 200}, {"type": "pointer_up"}
    )
    nearer = frame_unlike(turned, {"type": "wheel", "dx": 0, "dy": -300})
    areas = [
        np.count_nonzero(np.ptp(frame, axis=-1) > 80) for frame in (turned, nearer)
    ]  # of the coloured parts
    assert 50 < areas[0] < areas[1]


LONG_WORK = [
    "run({T}, {T})",
    "ensemble({T}, {T}, theta=[1, 2])",
    "horizon({T})",
    "map(size=256, time={T}/1e4, backend='cpu')",
    "lyapunov({T})",
    "section({T})",
    "bifurcation('a=0:1', 'theta', time=30 + {T}/200, count=2 + {T}//100_000)",
    "record('a.mp4', 0.1 + {T}/1e5, size=16)",
]


@pytest.mark.parametrize("work", LONG_WORK, ids=lambda work: work.partition("(")[0])
def test_long_work_shows_progress_and_answers_an_interrupt(notebook, browser, work):
    code, interrupted = f"pendula.load('driven-pendulum', a=0, b=0, theta=0.1).{work};", []
    hurry = "from pendula import progress; progress.DELAY = progress.UPDATE_INTERVAL = 0.02"
    assert run(browser, f"{hurry}; {code.format(T=10)}")["status"] == "ok"  # it is now compiled

    def interrupt_once_under_way(message):
        share = re.search(r'<progress value="([\d.]+)', str(message["content"]))
        if share and float(share[1]) > 0 and not interrupted:
            run_sync(notebook.km.interrupt_kernel)()
            interrupted.append(time.perf_counter())

    assert (
        run(browser, code.format(T=20_000_000), interrupt_once_under_way).get("ename")
        == "KeyboardInterrupt"
    )
    assert time.perf_counter() - interrupted[0] < 5
