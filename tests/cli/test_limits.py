"""Limits of control groups, on copies of the files that Linux shows."""

import os

import pytest

from forestcli import cgroups
from forestcli.memory import available_bytes
from forestcli.threads import available_cores

V2 = "30 1 0:26 {root} {top} rw shared:4 - cgroup2 cgroup2 rw"
V1 = (
    "31 1 0:27 {root} {top}/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 1 0:28 {root} {top}/memory rw - cgroup cgroup rw,memory"
)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def build(groups, mounts, root, files):
        listed = {"cgroup": groups, "mountinfo": mounts.format(root=root, top=tmp_path)}
        for name, text in (listed | files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(cgroups, "PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    return build


def test_a_limit_on_a_systemd_slice_binds_its_services(machine):
    files = {
        "a.slice/cpu.max": "250000 100000",
        "a.slice/memory.max": "9000",
        "a.slice/memory.stat": "anon 1000\nfile 7000\nshmem 500",
        "a.slice/b.service/cpu.max": "800000 100000",
        "a.slice/b.service/memory.max": "max",
    }
    machine("0::/a.slice/b.service", V2, "/", files)
    assert (available_cores(), available_bytes()) == (3, 7500)


@pytest.mark.parametrize(("root", "job"), [("/", "slurm/job/"), ("/slurm/job", "")])
def test_version_1_on_a_host_and_in_a_container(machine, root, job):
    files = {
        f"cpu/{job}cpu.cfs_quota_us": "50000",
        f"cpu/{job}cpu.cfs_period_us": "100000",
        f"memory/{job}memory.limit_in_bytes": "9000",
        f"memory/{job}memory.stat": "rss 0\ntotal_rss 2000\ntotal_cache 6000",
    }
    machine("4:memory:/slurm/job/step\n2:cpu,cpuacct:/slurm/job/step\n0::/", V1, root, files)
    assert (available_cores(), available_bytes()) == (1, 7000)


def test_no_limit_is_read_into_unlimited_or_other_groups(machine):
    files = {
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/cpu.cfs_period_us": "100000",
        "memory/memory.limit_in_bytes": "9223372036854771712",
        "memory/other/memory.limit_in_bytes": "9000",
    }
    machine("4:memory:/ours\n2:cpu,cpuacct:/ours", V1, "/", files)
    assert available_cores() == 64
    assert available_bytes() > 10**7
