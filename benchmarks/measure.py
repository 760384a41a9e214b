"""Run whole processes, and print tables of what they took."""

import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
FORESTCLI = shlex.quote(str(Path(sys.executable).with_name("forestcli")))
PYTHON = shlex.quote(sys.executable)
PEER = f"peers/bin/python {shlex.quote(str(HERE / 'peers.py'))}"
R_PEER = f"peers/bin/Rscript {shlex.quote(str(HERE / 'peers.R'))}"
_REPEAT_BELOW_SECONDS = 1.5
_MOST_SECONDS, _MEMORY_SHARE = 900, 0.75  # for any one child


@dataclass(frozen=True)
class Run:
    seconds: float
    out: str
    err: str
    stopped: bool

    def __str__(self):
        return f">{self.seconds:.0f}" if self.stopped else f"{self.seconds:.2f}"

    def less(self, start_up):
        return replace(self, seconds=self.seconds - start_up.seconds)

    def over(self, ours):
        ratio = f"{self.seconds / ours.seconds:.2f}x"
        return f">{ratio}" if self.stopped else ratio


class Failed(Exception):
    """A command failed, as it will at the cap on memory; or it reached the cap on time."""


def cap_memory():
    """Children inherit this, so that one that runs away fails before the machine does."""
    most = int(_MEMORY_SHARE * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or soft > most:
        resource.setrlimit(resource.RLIMIT_DATA, (most, hard))


def once(command, limit=None):
    """A run that passes limit comes back as stopped."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, shell=True, stdout=out, stderr=err, start_new_session=True
        )
        timer = threading.Timer(limit or _MOST_SECONDS, os.killpg, (child.pid, signal.SIGKILL))
        timer.start()
        try:
            status, seconds = child.wait(), time.perf_counter() - start
        except KeyboardInterrupt:  # it has a session of its own, so did not hear that
            os.killpg(child.pid, signal.SIGKILL)
            raise
        finally:
            timer.cancel()
        out.seek(0), err.seek(0)
        run = Run(seconds, out.read(), err.read(), bool(status and limit and seconds >= limit))
    if status and not run.stopped:
        raise Failed(f"{command} ended with {status} after {run} s:\n{run.err[-2000:]}")
    return run


def timed(command, limit=None, repeats=1):
    """The median of repeats, or of five for a short run. One that passes limit is stopped."""
    runs = [once(command, limit)]
    if runs[0].seconds < _REPEAT_BELOW_SECONDS:
        repeats = 5
    runs += [once(command) for _ in range(repeats - 1)]
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def cpu_seconds():
    """Of all the commands that have ended so far."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_peak(command, limit=None):
    """Also the peak bytes of its largest process.

    A small parent runs it, because peaks are inherited.
    """
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1], shell=True, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    run = once(f"{PYTHON} -c {shlex.quote(script)} {shlex.quote(command)}", limit)
    return run, None if run.stopped else 1024 * int(run.out.split()[-1])


def ours(arguments):
    return timed(f"{FORESTCLI} {arguments}")


def print_table(title, heads, rows):
    print(f"\n### {title}\n\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
