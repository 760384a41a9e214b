"""Grow trees on a Dask cluster. Importing this needs the cluster extra."""

import logging
import multiprocessing
import secrets
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import joblib
import numpy as np
from distributed import Client, WorkerPlugin, get_worker

from forestcli.errors import ForestError
from forestcli.learn.boost.bins import Problem
from forestcli.learn.boost.members import Block, Job, JobRunner, Submit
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

    def __init__(self, table: RankedTable | Problem) -> None:
        self.table = table
        self.version = __version__
        self.name = f"forestcli-{secrets.token_hex(8)}"


def _delivered(name: str) -> Any:
    delivery = get_worker().plugins[name]
    if delivery.version != __version__:
        raise ForestError(f"a worker has forestcli {__version__}, not {delivery.version}")
    return delivery


def _grow_some(delivery_name: str, settings: ForestSettings, indices: range) -> list[GrownTree]:
    grower = TreeGrower(_delivered(delivery_name).table, settings, np.zeros(1, np.uint8))
    return [grower.grow(index) for index in indices]


def _boost_some(delivery_name: str, job: Job) -> Block:
    delivery = _delivered(delivery_name)
    if not hasattr(delivery, "runner"):
        delivery.runner = JobRunner(delivery.table, np.zeros(1, np.uint8))
    return delivery.runner(job)


def _batches(
    client: Client, name: str, n_rows: int, settings: ForestSettings, waiting: deque[range]
) -> Iterator[list[GrownTree]]:
    """A tree depends only on its number, so whatever is lost with a worker is grown again."""
    stall = _STALL_SECONDS + 2e-6 * len(waiting[0]) * n_rows * settings.mtry
    failures = 0
    while waiting:
        client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        tasks = [joblib.delayed(_grow_some)(name, settings, batch) for batch in waiting]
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
    total = len(waiting)
    with _delivering(client, address, table) as name, _failures_explained(address):
        workers.report("Growing trees", 0, total)
        for trees in _batches(client, name, len(table.targets), settings, waiting):
            yield from trees
            workers.report("Growing trees", total - len(waiting), total)


class _RemoteJob:
    """The scheduler runs it again if its worker dies."""

    def __init__(self, client: Client, address: str, delivery_name: str, job: Job) -> None:
        self._client, self._address = client, address
        with _failures_explained(address), warnings.catch_warnings(action="ignore"):
            self._future = client.submit(
                _boost_some, delivery_name, job, pure=False, retries=_RETRIES
            )

    def result(self) -> Block:
        with _failures_explained(self._address):
            while True:
                with suppress(TimeoutError):
                    return self._future.result(_PATIENCE_SECONDS)
                self._client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)

    def cancel(self) -> None:
        self._future.release()


@contextmanager
def _failures_explained(address: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # anything can go wrong on another machine
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise ForestError(
            f"The cluster at {address} could not grow the trees ({reason}). "
            "It needs workers, started with `dask worker`, that have this version of forestcli."
        ) from None


@contextmanager
def _delivering(client: Client, address: str, table: RankedTable | Problem) -> Iterator[str]:
    delivery = _Delivery(table)
    try:
        with _failures_explained(address):
            client.register_plugin(delivery)
        yield delivery.name
    finally:
        with suppress(Exception):  # the scheduler itself may be gone
            client.unregister_worker_plugin(delivery.name)


def _connect(address: str) -> Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_PATIENCE_SECONDS)
    except (OSError, ValueError):
        raise ForestError(
            f"No Dask scheduler answers at {address}. "
            "Check the address, or start one with `dask scheduler`."
        ) from None


@contextmanager
def cluster_backend(address: str) -> Iterator[Backend]:
    with _connect(address) as client:
        yield partial(_grow, client, address)


@contextmanager
def boosting_on(address: str, problem: Problem) -> Iterator[Submit]:
    with _connect(address) as client, _delivering(client, address, problem) as name:
        yield partial(_RemoteJob, client, address, name)
