"""Boost several members in step, a block of rounds at a time, on threads or on a cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from forestcli.arrays import Bools, Bytes, Floats, Ints
from forestcli.kernels.boost import Booster
from forestcli.learn.boost.bins import Problem
from forestcli.model.boosted import BoostSettings
from forestcli.model.trees import Trees, as_records

_STUMP_RATE = 0.3


@dataclass(frozen=True, eq=False)
class Job:
    """Rounds depend on nothing else, so where and when they run cannot change them."""

    settings: BoostSettings
    member: int
    in_bag: Bools
    margins: Floats  # (margins, rows), before these rounds
    rounds: range
    n_members: int = 1  # that run at once, and share the threads


@dataclass(frozen=True, eq=False)
class Block:
    trees: Trees
    errors: Floats  # after each round, the weighted sum of squared errors out of bag
    margins: Floats  # after the last


class Promise(Protocol):
    def result(self) -> Block: ...

    def cancel(self) -> object: ...


Submit = Callable[[Job], Promise]


class JobRunner:
    """Gives each thread a kernel of its own."""

    def __init__(self, problem: Problem, cancelled: Bytes, jobs: int = 1) -> None:
        self._jobs = jobs
        self._problem, self._cancelled, self._local = problem, cancelled, threading.local()

    def __call__(self, job: Job) -> Block:
        if not hasattr(self._local, "kernel"):
            self._local.kernel = Booster(self._problem, self._cancelled)
        margins = job.margins.copy()
        (nodes, pool, counts, weights, sizes), errors = self._local.kernel.boost(
            job.settings, job.member, job.in_bag, margins, job.rounds, self._jobs // job.n_members
        )
        starts, pool_starts = _starts(sizes[:, 0]), _starts(sizes[:, 1])
        flags = np.bitwise_or.reduceat(as_records(nodes)["code"], starts[:-1]).astype(np.uint8)
        n_classes = len(margins) if len(margins) > 1 else 0
        trees = Trees(nodes, pool, counts, weights, starts, pool_starts, flags, n_classes)
        return Block(trees, errors, margins)


@contextmanager
def on_threads(problem: Problem, jobs: int) -> Iterator[Submit]:
    cancelled = np.zeros(1, np.uint8)
    run, pool = JobRunner(problem, cancelled, jobs), ThreadPoolExecutor(jobs)
    try:
        yield lambda job: pool.submit(run, job)
    finally:
        cancelled[0] = True
        pool.shutdown(wait=False, cancel_futures=True)


class Members:
    """One member for each bag. settings.trees is the most rounds that they may reach."""

    def __init__(
        self,
        settings: BoostSettings,
        bags: Sequence[Bools],
        offset: Floats,
        block_size: int,
        submit: Submit,
    ) -> None:
        self.settings, self._block_size, self._submit = settings, block_size, submit
        self._blocks: list[list[Trees]] = [[] for _ in bags]
        self._running: deque[tuple[Job, Promise]] = deque()
        self.errors = np.empty(0)  # after each round, summed over the members
        self.nbytes = 0
        margins = np.repeat(offset[:, None], len(bags[0]), axis=1)
        for member, in_bag in enumerate(bags):
            self._start_next(Job(settings, member, in_bag, margins, range(0), len(bags)), margins)

    def _start_next(self, done: Job, margins: Floats) -> None:
        settings, start = self.settings, done.rounds.stop
        stop = min(start + self._block_size, settings.trees)
        if start < settings.stumps:
            stop = min(stop, settings.stumps)
            settings = replace(settings, max_depth=1, learning_rate=_STUMP_RATE)
        if start < stop:
            job = replace(done, settings=settings, margins=margins, rounds=range(start, stop))
            self._running.append((job, self._submit(job)))

    def advance(self) -> None:
        """By one block. Each member starts its next at once, so no thread waits for the last."""
        errors = []
        for blocks in self._blocks:
            job, promise = self._running.popleft()
            block = promise.result()
            self._start_next(job, block.margins)
            blocks.append(block.trees)
            errors.append(block.errors)
            self.nbytes += block.trees.nbytes
        self.errors = np.append(self.errors, np.sum(errors, axis=0))

    def stop(self) -> None:
        while self._running:
            self._running.pop()[1].cancel()

    def trees(self, rounds: int) -> Trees:
        """Those of the first rounds, member by member."""
        per_round = sum(map(len, self._blocks[0])) // len(self.errors)
        return _joined([_joined(blocks).some(0, rounds * per_round) for blocks in self._blocks])


def _starts(sizes: Ints) -> Ints:
    return np.append(0, np.cumsum(sizes))


def _joined(parts: Sequence[Trees]) -> Trees:
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("nodes", "pool", "counts", "weights", "flags")
    }
    for name in ("starts", "pool_starts"):
        arrays[name] = _starts(np.concatenate([np.diff(getattr(part, name)) for part in parts]))
    return Trees(n_classes=parts[0].n_classes, **arrays)
