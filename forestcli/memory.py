"""How much memory a fit may count on."""

import contextlib
import os
import sys
from pathlib import Path

from forestcli.cgroups import memory_allowances
from forestcli.errors import InputError


def _kilobytes(path: str, field: str) -> int:
    return 1024 * int(Path(path).read_text().partition(field + ":")[2].split()[0])


def available_bytes() -> int:
    """The least that the machine, control groups and ulimit allow."""
    allowances = [sys.maxsize, *memory_allowances()]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        allowances.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, IndexError):
            allowances.append(_kilobytes("/proc/meminfo", "MemAvailable"))
            if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
                allowances.append(limit - _kilobytes("/proc/self/status", "VmSize"))
    return min(allowances)


def require_memory(needed: float, available: int, remedy: str) -> None:
    if needed > available:
        raise InputError(
            f"This fit needs about {needed / 1e9:,.2f} GB of memory, and {available / 1e9:,.2f} GB "
            f"is free. {remedy}"
        )
