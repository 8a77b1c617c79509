"""Tiles computed by a Dask cluster, whose workers have the same Pendula installed."""

import logging
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.metadata import version
from itertools import islice

from pendula.errors import InputError, PendulaError, quoted
from pendula.experiment.document import dump, parse
from pendula.maps.backend import TileResult
from pendula.maps.plan import MapPlan

IN_FLIGHT = 4  # tiles for each of the cluster's threads, so that memory stays bounded
PATIENCE = 10  # s, for the scheduler to answer

log = logging.getLogger(__name__)


@lru_cache(maxsize=4)
def _plan(text: str, backend: str, precision: str, wanted_version: str) -> MapPlan:
    if version("pendula") != wanted_version:
        raise PendulaError(
            f"A worker has Pendula {version('pendula')}, but this is {wanted_version}."
        )
    return MapPlan(parse(text), backend, precision)


def _tile(
    settings: tuple[str, str, str, str], first: int, end: int
) -> tuple[TileResult, str | None]:
    """On a worker, with its adapter's name. The experiment travels as its file's text."""
    plan = _plan(*settings)
    return plan.job(range(first, end)).advance(plan.steps), plan.backend.adapter


def spread(
    address: str, plan: MapPlan, waiting: Iterator[range], take: Callable[[TileResult], None]
) -> None:
    """Dask itself gives a lost worker's tiles to the others."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import FutureCancelledError
        from distributed.comm import get_address_host_port
    except ImportError:
        raise PendulaError(
            '--scheduler needs Dask. In Pendula\'s folder, run: pip install ".[cluster]"'
        ) from None
    try:
        get_address_host_port(address)  # first, since a Client that fails this way cannot be closed
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (ValueError, NotImplementedError):
        raise InputError(
            f"scheduler: {quoted(address)} is not an address. Write, say, tcp://host:8786."
        ) from None
    except OSError:
        raise PendulaError(
            f"No Dask scheduler answered at {address} within {PATIENCE} s."
        ) from None
    tried = plan.experiment.changed(
        map={"tolerance": plan.tolerance}
    )  # so that no worker repeats the trial
    settings = dump(tried), plan.engine.name, plan.precision, version("pendula")
    with client:
        if not client.nthreads():
            log.warning("The cluster has no workers yet. Waiting for one.")
        running, adapters = as_completed(loop=client.loop), set[str]()

        def top_up() -> None:
            room = IN_FLIGHT * max(1, sum(client.nthreads().values())) - running.count()
            for pixels in islice(waiting, max(0, room)):
                running.add(client.submit(_tile, settings, pixels.start, pixels.stop, pure=False))

        try:
            top_up()
            for future in running:
                tile, adapter = future.result()
                take(tile)
                if plan.remote and adapter:
                    adapters.add(adapter)
                    plan.engine.adapter = ", ".join(sorted(adapters))
                top_up()
        except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
            raise PendulaError(
                f"The cluster failed: {error}. Finished tiles are kept for the next try."
            ) from None
