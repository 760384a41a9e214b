"""The limits that Linux control groups set, as docker, systemd and Slurm use them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PROCESS = Path("/proc/self")


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


def _folders(controller: str) -> Iterator[Path]:
    """This process's group and all those above it, since a limit on any of them binds."""
    groups = {}
    for line in _lines(PROCESS / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if controller in controllers.split(","):
            groups["cgroup"] = Path(group)
        elif not controllers:
            groups["cgroup2"] = Path(group)
    for line in _lines(PROCESS / "mountinfo"):
        fields = line.split(" ")
        root, mount, kind, options = fields[3], fields[4], fields[-3], fields[-1]
        if kind not in groups or (kind == "cgroup" and controller not in options.split(",")):
            continue
        root = root.replace("\\134", "\\")  # systemd's names hold backslashes, escaped here
        if groups[kind].is_relative_to(root):  # a container sees only its part of the tree
            inner = groups[kind].relative_to(root)
            yield from (mount / level for level in (inner, *inner.parents))


def _words(folder: Path, *names: str) -> list[str]:
    return [word for name in names for line in _lines(folder / name) for word in line.split()]


def core_limits() -> Iterator[int]:
    for folder in _folders("cpu"):
        with suppress(ValueError):  # no such file, or "max"
            quota, period = map(
                int, _words(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            )
            if quota > 0:
                yield math.ceil(quota / period)


def memory_allowances() -> Iterator[int]:
    """Each limit, less what its group holds. Cached files give way, so they do not count."""
    for folder in _folders("memory"):
        with suppress(ValueError):  # no such file, or "max"
            (limit,) = map(int, _words(folder, "memory.max", "memory.limit_in_bytes"))
            usage = dict(line.split() for line in _lines(folder / "memory.stat"))
            held = ("anon", "shmem") if "anon" in usage else ("total_rss", "total_shmem")
            yield max(limit - sum(int(usage.get(name, 0)) for name in held), 0)
