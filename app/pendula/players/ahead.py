"""Getting a player ready while another one plays, without taking its frames."""

import os
import sys
import threading
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pendula.codegen.gpu import find_gpu
from pendula.errors import PendulaError
from pendula.experiment.document import parse
from pendula.experiment.experiment import Experiment
from pendula.files.sources import open_file
from pendula.maps.plan import MapPlan
from pendula.players.base import Player
from pendula.players.start import start_player
from pendula.progress import Progress
from pendula.simulation.precompile import compile_in_child

WORK, REST = (
    0.001,
    0.004,
)  # s. Python runs one thread at a time, and the window's must have most of it.


class Ahead:
    """A child process compiles a file's experiment into the cache, and a thread then starts it from there."""

    def __init__(self, path: Path, map_backend: str) -> None:
        self.path, self._backend = path, map_backend
        self.player = Future[
            Player | None
        ]()  # None for a map, which is only compiled, and after any fault
        self._experiment: Experiment | None = None  # once it is compiled
        self._is_dropped = self._is_awaited = False
        self._rested = time.perf_counter()
        threading.Thread(target=self._work, name="next slide").start()

    def start(self, experiment: Experiment, progress: Progress) -> Player:
        """The player that is ready, unless the file has changed since."""
        self._is_awaited, compiled = True, self._experiment
        if compiled and compiled.origin.text == experiment.origin.text:
            while wait([self.player], 0.02).not_done:
                progress(0)
            if player := self.player.result():
                return player
        self.drop()
        return start_player(experiment, self._backend, progress)

    def drop(self) -> None:
        self._is_dropped = True

    def _work(self) -> None:
        player = None
        sys.setprofile(self._rest)
        try:
            with suppress(PendulaError):  # it is told when its turn comes
                experiment = open_file(self.path)
                compile_in_child([__name__, self._backend], experiment, self._check)
                self._experiment = experiment
                player = _prepared(experiment, self._backend)
        finally:
            self.player.set_result(player)

    def _check(self, share: float) -> None:
        if self._is_dropped or not threading.main_thread().is_alive():
            raise PendulaError("Cancelled.")

    def _rest(self, *call: object) -> None:
        """Python calls this whenever the thread enters or leaves a function."""
        if time.perf_counter() - self._rested > WORK:
            if self._is_awaited or not threading.main_thread().is_alive():
                return sys.setprofile(None)
            time.sleep(REST)
            self._rested = time.perf_counter()


def _prepared(experiment: Experiment, backend: str) -> Player | None:
    if experiment.view.show == "motion":
        return start_player(experiment, backend)
    _ = MapPlan(
        experiment, backend if backend == "cpu" or find_gpu() else "cpu"
    ).backend  # this compiles it
    return None


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(6)
    with suppress(PendulaError):
        _prepared(replace(parse(sys.stdin.buffer.read().decode()), snapshot=None), sys.argv[1])
