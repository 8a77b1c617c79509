"""Finished tiles on disk, from which a map that was killed goes on."""

import hashlib
import shutil
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pendula.codegen.cache import cache_folder, load_arrays, save_arrays
from pendula.experiment.document import dump
from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan

LEAST_WORK = (
    5e10  # operations, which take under a second. A smaller map is sooner computed again than kept.
)
AT_ONCE = 0.3  # s. A card does far more than that so soon, and it is not kept either.
KEPT_FOR = 14 * 86_400  # s, if the command is never run again


class TileStore:
    """One folder for each map, named by a hash of all that decides its bits. Without a disk, nothing is kept."""

    def __init__(self) -> None:
        self._root, self._folders = cache_folder() / "tiles", dict[MapPlan, Path]()
        self.reused, self._is_empty, self._begun = 0, True, dict[MapPlan, float]()
        with suppress(OSError):
            for folder in self._root.iterdir():
                self._is_empty = False
                if folder.stat().st_mtime < time.time() - KEPT_FOR:
                    shutil.rmtree(folder, ignore_errors=True)

    @staticmethod
    def is_worthwhile(plan: MapPlan) -> bool:
        return bool(len(plan.x) * len(plan.y) * plan.steps * plan.kernel.lines > LEAST_WORK)

    def _file(self, plan: MapPlan, pixels: range) -> Path:
        if plan not in self._folders:
            engine = (
                plan.engine.name,
                plan.engine.adapter,
                plan.precision,
                plan.mirror,
                version("pendula"),
            )
            code = plan.kernel.code
            text = repr(
                (
                    dump(plan.experiment),
                    engine,
                    plan.values,
                    code.starts.routines,
                    code.steps.routines,
                )
            )
            self._folders[plan] = self._root / hashlib.sha256(text.encode()).hexdigest()[:24]
        return self._folders[plan] / f"{pixels.start}-{pixels.stop}.npz"

    def load(self, plan: MapPlan, pixels: range) -> TileResult | None:
        """Asked before each tile is computed."""
        self._begun.setdefault(plan, time.perf_counter())
        if self._is_empty or (arrays := load_arrays(self._file(plan, pixels))) is None:
            return None
        self.reused += 1
        return TileResult(pixels, arrays[0], 0)

    def keep(self, plan: MapPlan, tile: TileResult) -> None:
        if time.perf_counter() - self._begun[plan] >= AT_ONCE:
            save_arrays(self._file(plan, tile.pixels), [tile.values])

    def clear(self) -> None:
        """Once the results are safely written."""
        for folder in self._folders.values():
            shutil.rmtree(folder, ignore_errors=True)
