"""The process: its settings, its signals and its exit."""

import contextlib
import gc
import os
import sys
from typing import NoReturn

from forestcli.cli.signals import Stopped, stop_on_signals
from forestcli.cli.streams import ReaderLeft, guard_streams
from forestcli.errors import ForestError


def _exit(status: int) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(ForestError, ReaderLeft):
            stream.flush()
    # A normal exit would wait for a thread that is blocked on standard input, or deep in a kernel.
    os._exit(status)


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on our cores
    if not any(argument.startswith("--cluster") for argument in sys.argv):
        os.environ.setdefault("JOBLIB_MULTIPROCESSING", "0")  # slow to import; only Dask needs it
    os.environ["MPLBACKEND"] = "agg"  # we only save images; Jupyter names one that we may lack
    gc.set_threshold(500_000)  # none then falls among the imports, where it costs 25 ms
    guard_streams()
    try:
        stop_on_signals()
        from forestcli.cli.main import run  # only now, so that an early Ctrl-C is quiet too

        _exit(run(sys.argv[1:]))
    except Stopped as stop:
        os._exit(stop.exit_status)


if __name__ == "__main__":
    main()
