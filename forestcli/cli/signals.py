"""Stop on Ctrl-C, a kill or a hang-up by unwinding, which removes half-written files."""

import os
import signal
import sys
import threading

_REPEAT_SECONDS = 0.05


class Stopped(BaseException):
    def __init__(self, signal_number: int) -> None:
        self.exit_status = 128 + signal_number


def _stop(signal_number: int, frame: object) -> None:
    # Some code swallows every exception, as numpy.random does while it loads. So the signal repeats
    # until the process ends, though never into the clean-up that it has started.
    if isinstance(sys.exception(), Stopped):
        return
    threading.Timer(_REPEAT_SECONDS, os.kill, [os.getpid(), signal_number]).start()
    raise Stopped(signal_number)


class _KeepWaitsInterruptible:
    """polars, as it loads, makes waits resume after Ctrl-C, so one on an idle pipe would never end.

    It is loaded late or never, so this watches the imports of its parts. It finds no module.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith("polars."):
            signal.siginterrupt(signal.SIGINT, True)


def stop_on_signals() -> None:
    if hasattr(signal, "siginterrupt"):
        sys.meta_path.insert(0, _KeepWaitsInterruptible())
    for number in signal.Signals:
        ignored = signal.getsignal(number) == signal.SIG_IGN  # by nohup, or in a background job
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and not ignored:
            signal.signal(number, _stop)
