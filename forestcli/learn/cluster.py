"""Grow trees on a Dask cluster, through joblib. Importing this needs the cluster extra."""

import logging
import multiprocessing
import secrets
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import joblib
import numpy as np
from distributed import Client, WorkerPlugin, get_worker

from forestcli.errors import ForestError
from forestcli.learn.forest import Backend, GrownTree, TreeGrower
from forestcli.learn.ranks import RankedTable
from forestcli.model.forest import ForestSettings
from forestcli.threads import Workers
from forestcli.version import __version__

_PATIENCE_SECONDS, _STALL_SECONDS, _RETRIES = 5, 20, 3
_DRAWS_PER_TASK, _FEWEST_TASKS = 1_000_000, 24


class _Delivery(WorkerPlugin):
    """Brings the table once to each worker, late arrivals too.

    Scattered data can die with a worker.
    """

    def __init__(self, table: RankedTable) -> None:
        self.table = table
        self.version = __version__
        self.name = f"forestcli-{secrets.token_hex(8)}"


def _grow_some(delivery_name: str, settings: ForestSettings, indices: range) -> list[GrownTree]:
    delivery = get_worker().plugins[delivery_name]
    if delivery.version != __version__:
        raise ForestError(f"a worker has forestcli {__version__}, not {delivery.version}")
    grower = TreeGrower(delivery.table, settings, np.zeros(1, np.uint8))
    return [grower.grow(index) for index in indices]


def _batches(
    client: Client, delivery: _Delivery, settings: ForestSettings, waiting: deque[range]
) -> Iterator[list[GrownTree]]:
    """A tree depends only on its number, so whatever is lost with a worker is grown again."""
    stall = _STALL_SECONDS + 2e-6 * len(waiting[0]) * len(delivery.table.targets) * settings.mtry
    failures = 0
    while waiting:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        tasks = [joblib.delayed(_grow_some)(delivery.name, settings, batch) for batch in waiting]
        try:
            with joblib.parallel_config(backend="dask", client=client):
                # With one worker, n_jobs=-1 would run the tasks here instead.
                jobs = max(sum(client.nthreads().values()), 2)
                for trees in joblib.Parallel(
                    jobs, batch_size=1, return_as="generator", timeout=stall
                )(tasks):
                    waiting.popleft()
                    yield trees
        except multiprocessing.TimeoutError:
            stall *= 2
        except Exception:
            failures += 1
            if failures == _RETRIES:
                raise


def _grow(
    client: Client, address: str, table: RankedTable, settings: ForestSettings, workers: Workers
) -> Iterator[GrownTree]:
    per_task = max(min(_DRAWS_PER_TASK // len(table.targets), settings.trees // _FEWEST_TASKS), 1)
    waiting = deque(
        range(settings.trees)[some] for some in Workers().slices(settings.trees, per_task)
    )
    delivery, total = _Delivery(table), len(waiting)
    try:
        client.register_plugin(delivery)
        workers.report("Growing trees", 0, total)
        for trees in _batches(client, delivery, settings, waiting):
            yield from trees
            workers.report("Growing trees", total - len(waiting), total)
    except Exception as error:  # anything can go wrong on another machine
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise ForestError(
            f"The cluster at {address} could not grow the trees ({reason}). "
            "It needs workers, started with `dask worker`, that have this version of forestcli."
        ) from None
    finally:
        with suppress(Exception):  # the scheduler itself may be gone
            client.unregister_worker_plugin(delivery.name)


@contextmanager
def cluster_backend(address: str) -> Iterator[Backend]:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError):
        raise ForestError(
            f"No Dask scheduler answers at {address}. "
            "Check the address, or start one with `dask scheduler`."
        ) from None
    with client:
        yield partial(_grow, client, address)
