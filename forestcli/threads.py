"""Run kernels on threads, with results in a fixed order."""

import contextvars
import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from forestcli.cgroups import core_limits

Task = TypeVar("Task")
Result = TypeVar("Result")


def available_cores() -> int:
    """The least that the machine, taskset and control groups allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *core_limits()])


def _ignore_progress(label: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Workers:
    """How many threads a job may use, and who hears of its progress."""

    jobs: int = 1
    report: Callable[[str, int, int], None] = _ignore_progress
    pool: ThreadPoolExecutor | None = None  # if several calls share the threads

    def map(
        self, work: Callable[[Task], Result], tasks: Iterable[Task], label: str = ""
    ) -> Iterator[Result]:
        """work(task) for each task, in order. Only a few results wait at a time.

        The caller's thread only waits, so it hears Ctrl-C at once.
        """
        waiting = deque(tasks)
        total = len(waiting)
        running: deque[Future[Result]] = deque()
        pool = self.pool or ThreadPoolExecutor(self.jobs)
        try:
            for done in range(total):
                while waiting and len(running) < 2 * self.jobs + 1:
                    running.append(pool.submit(work, waiting.popleft()))
                if label:
                    self.report(label, done, total)
                yield running.popleft().result()
            if label:
                self.report(label, total, total)
        finally:
            if not self.pool:
                pool.shutdown(wait=False, cancel_futures=True)

    def stream(
        self, work: Callable[[Task, "Workers"], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """work(task, workers) for each task as it arrives, in order.

        Two tasks at a time share the threads, so none idles while another ends the earlier task.
        What work hands to those workers must not wait for them in turn.
        """
        if self.jobs == 1:
            yield from (work(task, self) for task in read_ahead(tasks))
            return
        leaders, pool = ThreadPoolExecutor(2), ThreadPoolExecutor(self.jobs)
        shared = replace(self, pool=pool)
        try:
            for started in read_ahead(leaders.submit(work, task, shared) for task in tasks):
                yield started.result()
        finally:
            for each in (leaders, pool):
                each.shutdown(wait=False, cancel_futures=True)

    def run(self, work: Callable[[Task], object], tasks: Iterable[Task], label: str = "") -> None:
        deque(self.map(work, tasks, label), maxlen=0)

    def slices(self, n: int, most: int, least: int = 1) -> list[slice]:
        """Cut range(n) into even pieces of at most `most`, a like number for each thread."""
        pieces = -(-n // (most * self.jobs)) * self.jobs
        size = max(-(-n // max(pieces, 1)), min(least, most), 1)
        return [slice(start, min(start + size, n)) for start in range(0, n, size)]


ONE_THREAD = Workers()


def meanwhile(work: Callable[[], Result]) -> Future[Result]:
    """Start work on a thread of its own."""
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(contextvars.copy_context().run, work)
    finally:
        pool.shutdown(wait=False)


def read_ahead(items: Iterable[Result]) -> Iterator[Result]:
    """Produce each item on another thread while the caller works on the one before."""
    ready: queue.Queue[tuple[Result] | BaseException | None] = queue.Queue(1)
    wanted = threading.Semaphore(1)
    abandoned = threading.Event()

    def produce() -> None:
        try:
            iterator = iter(items)
            while wanted.acquire() and not abandoned.is_set():
                ready.put((next(iterator),))
        except StopIteration:
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    threading.Thread(target=produce, daemon=True).start()
    try:
        while (item := ready.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            wanted.release()
            yield item[0]
    finally:
        abandoned.set()
        wanted.release()
