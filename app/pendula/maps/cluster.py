"""Has a Dask cluster compute a map's tiles. Its workers must have the same Pendula installed."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.metadata import version
from itertools import islice
from typing import Any, NamedTuple

from pendula.errors import InputError, Message, PendulaError, Setting, quoted
from pendula.experiment.document import dump, parse
from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan

TILES_IN_FLIGHT = 4  # for each of the cluster's threads, so that memory stays bounded
CONNECTION_TIMEOUT = 10  # s

log = logging.getLogger(__name__)


class _PlanText(NamedTuple):
    """A plan, in the form in which it travels to the workers."""

    experiment: str  # its file's text
    backend: str
    precision: str
    version: str  # of the client's Pendula


@lru_cache(maxsize=4)
def _plan_on_worker(text: _PlanText) -> MapPlan:
    """Rebuild a plan from its text, unless this worker has another version of Pendula."""
    own_version = version("pendula")
    if own_version != text.version:
        raise PendulaError(f"A worker has Pendula {own_version}, but this is {text.version}.")
    return MapPlan(parse(text.experiment), text.backend, text.precision)


def _compute_on_worker(
    fields: tuple[str, ...], first: int, end: int
) -> tuple[TileResult, str | None]:
    """Compute the pixels from `first` up to `end`. `fields` are those of a `_PlanText`.

    Returns:
        The tile, and the name of the worker's wgpu adapter, or None for numba.
    """
    plan = _plan_on_worker(_PlanText(*fields))
    return plan.job(range(first, end)).advance(plan.steps), plan.backend.adapter


def compute_on_cluster(
    address: str, plan: MapPlan, waiting: Iterator[range], take: Callable[[TileResult], None]
) -> None:
    """Compute tiles on a cluster. Dask itself gives a lost worker's tiles to the others.

    Args:
        address: The scheduler's, such as "tcp://host:8786".
        plan: The map's.
        waiting: The pixels of each tile.
        take: Is given each finished tile, in this thread.
    """
    with _connect(address) as client:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError

        # With the tolerance given, no worker repeats the trial.
        experiment = plan.experiment.changed(map={"tolerance": plan.tolerance})
        text = _PlanText(dump(experiment), plan.engine.name, plan.precision, version("pendula"))
        if not client.nthreads():
            log.warning("The cluster has no workers yet. Waiting for one.")
        adapters = set[str]()
        try:
            for tile, adapter in _finished_tiles(client, text, waiting):
                take(tile)
                if plan.remote and adapter:
                    adapters.add(adapter)
                    plan.engine.adapter = ", ".join(sorted(adapters))
        except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
            raise PendulaError(
                f"The cluster failed: {error}. Finished tiles are kept for the next try."
            ) from None


def _connect(address: str) -> Any:
    """Make Dask's client, or say in plain words why that cannot be done."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        advice = 'In Pendula\'s folder, run: pip install ".[cluster]"'
        raise PendulaError(Message(Setting("scheduler"), f" needs Dask. {advice}")) from None
    try:
        get_address_host_port(address)  # first, since a Client that fails this way cannot be closed
        return Client(address, timeout=CONNECTION_TIMEOUT, set_as_default=False)
    except (ValueError, NotImplementedError):
        raise InputError(
            f"scheduler: {quoted(address)} is not an address. Write, say, tcp://host:8786."
        ) from None
    except OSError:
        raise PendulaError(
            f"No Dask scheduler answered at {address} within {CONNECTION_TIMEOUT} s."
        ) from None


def _finished_tiles(
    client: Any, text: _PlanText, waiting: Iterator[range]
) -> Iterator[tuple[TileResult, str | None]]:
    """Keep the cluster supplied with tiles, and give the workers' results as they come.

    `client` is Dask's, `text` is the map's plan, and `waiting` gives each tile's range of pixels. A
    result is a tile, with the name of the wgpu adapter that computed it, if any did.
    """
    from distributed import as_completed

    running = as_completed(loop=client.loop)

    def submit_more() -> None:
        threads = max(1, sum(client.nthreads().values()))
        room = max(0, TILES_IN_FLIGHT * threads - running.count())
        for pixels in islice(waiting, room):
            arguments = (tuple(text), pixels.start, pixels.stop)
            running.add(client.submit(_compute_on_worker, *arguments, pure=False))

    submit_more()
    for future in running:
        yield future.result()
        submit_more()
