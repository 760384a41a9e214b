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


def stop_on_signals() -> None:
    for number in signal.Signals:
        ignored = signal.getsignal(number) == signal.SIG_IGN  # by nohup, or in a background job
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and not ignored:
            signal.signal(number, _stop)
