"""Real Dask processes, on loopback."""

import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from distributed import Client
from support import COMMAND, IRIS, friedman, installed, selection, write_rows


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()


@pytest.fixture
def cluster():
    host, port = free_address()
    local = ["--host", host, "--no-dashboard", "--dashboard-address", f"{host}:0"]
    worker = ["worker", f"tcp://{host}:{port}", "--no-nanny", "--nthreads", "1"]
    commands = [["scheduler", "--port", str(port)], worker, worker]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *local], stderr=subprocess.DEVNULL)
        for words in commands
    ]
    try:
        with Client(f"tcp://{host}:{port}", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_forest_is_the_local_one_even_if_a_worker_dies(cli, store, cluster):
    client, victim = cluster
    write_rows("data.csv", selection(*friedman(6000, 0)))
    fit = ["fit", "data.csv", "--target", "y", "--trees", "600"]
    cli(fit, "--name local")
    with subprocess.Popen(
        [COMMAND, *fit, "--name", "far", "--cluster", client.scheduler.address],
        stdout=subprocess.DEVNULL,
    ) as child:
        while sum(map(len, client.processing().values())) < 3:
            assert child.poll() is None
            time.sleep(0.02)
        victim.kill()
        assert child.wait(100) == 0
    local, far = (store.load(name).model for name in ("local", "far"))
    assert np.array_equal(local.trees.nodes, far.trees.nodes) and np.array_equal(
        local.oob.curve, far.oob.curve
    )


def test_an_absent_scheduler_is_a_clear_error():
    failed = installed(
        "fit",
        IRIS,
        "--target",
        "Species",
        "--quiet",
        "--cluster",
        "tcp://{}:{}".format(*free_address()),
    )
    assert (
        failed.returncode,
        failed.stderr.count(b"\n"),
        b"No Dask scheduler" in failed.stderr,
    ) == (1, 1, True)


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert (
        ".[cluster]"
        in cli("fit", IRIS, "--target Species --cluster tcp://127.0.0.1:1", status=1).err
    )
    assert ".[plot]" in cli("show iris --image a.png", status=1).err


def test_boosted_members_are_the_local_ones(cli, store, cluster):
    fit = ["fit", IRIS, "--target", "Species", "--model", "boost"]
    cli(fit, "--name local")
    cli(fit, "--name far --cluster", cluster[0].scheduler.address)
    local, far = (store.load(name).model.trees for name in ("local", "far"))
    assert np.array_equal(local.nodes, far.nodes) and np.array_equal(local.pool, far.pool)
