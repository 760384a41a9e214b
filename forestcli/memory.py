"""How much memory a fit may count on."""

import contextlib
import os
import sys
from pathlib import Path

from forestcli.errors import InputError

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _kilobytes(path: str, field: str) -> int:
    return 1024 * int(Path(path).read_text().partition(field + ":")[2].split()[0])


def available_bytes() -> int:
    """The least that the machine, the container and ulimit allow."""
    allowances = [sys.maxsize]
    with contextlib.suppress(AttributeError, ValueError, OSError):
        allowances.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError, IndexError):
            allowances.append(_kilobytes("/proc/meminfo", "MemAvailable"))
            if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
                allowances.append(limit - _kilobytes("/proc/self/status", "VmSize"))
            for path in _CGROUP_LIMITS:
                with contextlib.suppress(OSError, ValueError):
                    allowances.append(
                        int(Path(path).read_text()) - _kilobytes("/proc/self/status", "VmRSS")
                    )
    return min(allowances)


def require_memory(needed: float, available: int, remedy: str) -> None:
    if needed > available:
        raise InputError(
            f"This fit needs about {needed / 1e9:,.2f} GB of memory, and {available / 1e9:,.2f} GB "
            f"is free. {remedy}"
        )
