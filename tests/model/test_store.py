"""The store and the model file, under faults."""

import fractions
import os
import pickle
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pytest
import xxhash
from support import (
    AIR,
    CHURN,
    COMMAND,
    IRIS,
    WORKERS,
    forest,
    friedman,
    installed,
    mixed,
    refused,
    selection,
    write,
    write_rows,
)

from forestcli.errors import StoreError
from forestcli.model import file as model_file


def snapshot(store):
    return {
        path: path.read_bytes()
        for path in store.folder.rglob("*")
        if path.is_file() and path.suffix != ".tmp"
    }


def test_versions_tags_and_deletion(cli, store):
    for seed in range(4):
        cli("fit", IRIS, f"--target Species --trees 3 --seed {seed}")
    cli("models tag iris@2 prod")
    assert cli("show iris@prod --format json").json["model"] == "iris@2"
    assert "tagged" in cli("models rm iris@2", status=1).err
    cli("models gc")
    assert [(row["version"], row["tags"]) for row in cli("models --format csv").rows] == [
        ("2", "prod"),
        ("4", ""),
    ]
    cli("models rm iris@4")
    assert "iris@5" in cli("fit", IRIS, "--target Species --trees 3").err
    assert (store.folder.stat().st_mode & 0o777, (store.folder / ".gitignore").read_text()) == (
        0o700,
        "*\n",
    )


def test_a_model_works_without_its_training_rows(cli, store):
    cli("fit", AIR, "--target Ozone --trees 9")
    copy = write("copy.joblib", store.resolve("airquality").path.read_bytes())
    assert cli("predict", copy, AIR).out == cli("predict airquality", AIR).out
    assert "--data" in cli("pdp", copy, "Temp", status=1).err
    curve = "Temp --format csv --data"
    assert cli("pdp", copy, curve, AIR).out == cli("pdp airquality", curve, AIR).out


def test_eight_simultaneous_fits_keep_eight_versions(store):
    with ThreadPoolExecutor(8) as pool:
        runs = list(
            pool.map(
                lambda seed: installed(
                    "fit", IRIS, "--target", "Species", "--trees", 3, "--seed", seed
                ),
                range(8),
            )
        )
    assert [run.returncode for run in runs] == [0] * 8
    loaded = [store.load(version.label) for version in store.versions("iris")]
    assert sorted(stored.model.predictor.settings.seed for stored in loaded) == list(range(8))
    assert all(len(stored.training.data) == 150 for stored in loaded)


def test_scoring_survives_a_refit_and_gc(cli):
    cli("fit", CHURN, "--target churned --trees 9")
    expected = cli("predict churn", CHURN, "--proba").out.encode()
    text = CHURN.read_bytes()
    with subprocess.Popen(
        [COMMAND, "predict", "churn", "--proba"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as child:
        child.stdin.write(text[:999])
        header = child.stdout.readline()
        cli("fit", CHURN, "--target churned --trees 9 --seed 1")
        cli("models gc")
        assert header + child.communicate(text[999:])[0] == expected


def test_a_full_disk_leaves_the_store_as_it_was(cli, store):
    cli("fit", IRIS, "--target Species --trees 3")
    before = snapshot(store)
    full = installed(
        "fit",
        IRIS,
        "--target",
        "Species",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
    )
    assert (full.returncode, b"Nothing was stored" in full.stderr) == (1, True)
    assert (snapshot(store), list(store.folder.glob("*.tmp"))) == (before, [])


@pytest.mark.parametrize("links_before_the_kill", [0, 1])
def test_a_kill_during_a_save_leaves_the_store_as_it_was(cli, store, links_before_the_kill):
    cli("fit", IRIS, "--target Species --trees 3")
    before, listing = snapshot(store), cli("models --format csv").out
    script = f"""
import os, sys
from forestcli.__main__ import main
links = [os.link] * {1 + links_before_the_kill}  # the first only tries the folder
os.link = lambda *paths: links.pop()(*paths) if links else os.kill(os.getpid(), 9)
main()"""
    assert (
        subprocess.run(
            [sys.executable, "-c", script, "fit", IRIS, "--target", "Species"]
        ).returncode
        == -9
    )
    assert cli("models --format csv").out == listing
    for path in store.folder.rglob("*"):
        os.utime(path, (0, 0))
    cli("models gc")
    assert (snapshot(store), list(store.folder.glob("*.tmp"))) == (before, [])


def hear_ctrl_c():
    """A suite run as a background job ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_ctrl_c_stops_a_fit_and_saves_nothing(store):
    write_rows("big.csv", selection(*friedman(5000, 0)))
    with subprocess.Popen(
        [COMMAND, "fit", "big.csv", "--target", "y", "--trees", "20000"],
        stderr=subprocess.PIPE,
        preexec_fn=hear_ctrl_c,
    ) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 130
        assert b"Traceback" not in child.stderr.read()
    assert store.names() == []


def test_ctrl_c_stops_a_wait_on_an_idle_pipe(cli):
    cli("fit", AIR, "--target Ozone --trees 5 --name m")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([COMMAND, "predict", "m"], preexec_fn=hear_ctrl_c, **pipes) as child:
        child.stdin.write(AIR.read_bytes())
        for _ in AIR.read_text().splitlines():
            child.stdout.readline()
        time.sleep(0.3)  # for it to settle into waiting
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == 130


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_swallowed_signal_still_stops_and_cleans_up(number):
    script = f"""
import signal, time
from forestcli.__main__ import main
from forestcli.cli import main as commands

def run(arguments):
    try:
        signal.raise_signal({int(number)})
    except BaseException:
        print("swallowed", flush=True)
    try:
        time.sleep(60)
    finally:
        time.sleep(0.2)
        print("cleaned", flush=True)

commands.run = run
main()
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=30, preexec_fn=hear_ctrl_c
    )
    assert (done.returncode, done.stdout, done.stderr) == (
        128 + number,
        b"swallowed\ncleaned\n",
        b"",
    )


def test_a_fit_that_cannot_fit_in_memory_is_refused(cli, monkeypatch):
    monkeypatch.setattr("forestcli.learn.forest.available_bytes", lambda: 5_000_000)
    with refused("GB of memory.*--trees"):
        forest(selection(*friedman(2000, 0)), trees=5000)
    monkeypatch.setattr("forestcli.memory.available_bytes", lambda: 1000)
    assert "sample of its rows" in cli("fit", AIR, "--target Ozone", status=1).err


def test_any_damage_is_a_clear_error(cli, store):
    cli("fit", CHURN, "--target churned --trees 2")
    whole, rng = store.resolve("churn").path.read_bytes(), np.random.default_rng(0)
    flipped = [
        whole[:i] + bytes([whole[i] ^ 1 << i % 8]) + whole[i + 1 :]
        for i in [*rng.integers(len(whole), size=60), len(whole) - 1]
    ]
    for contents in [
        *flipped,
        *(whole[:size] for size in (0, 9, len(whole) // 2, len(whole) - 1)),
        AIR.read_bytes(),
    ]:
        with pytest.raises(StoreError, match="damaged|not a forestcli model"):
            store.load(str(write("bad.joblib", contents)))


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    "foreign",
    [
        Payload(),
        fractions.Fraction(1, 3),
        np.array([Payload()]),
        np.array([fractions.Fraction(1, 3)]),
    ],
)
def test_a_foreign_object_is_refused_even_with_a_good_checksum(cli, foreign):
    joblib.dump({"header": "{}", "arrays": {"x": foreign}}, "evil.joblib")
    body = Path("evil.joblib").read_bytes()
    write("evil.joblib", body + b"forestcli:xxh3-128:" + xxhash.xxh3_128_hexdigest(body).encode())
    refusal = "OBJECT array" if isinstance(foreign, np.ndarray) else "it refers to"
    assert refusal in cli("show evil.joblib", status=1).err
    write("plain.joblib", pickle.dumps(foreign))
    assert "not a forestcli model" in cli("show plain.joblib", status=1).err
    assert not Path("ran").exists()


def test_a_newer_format_asks_for_an_upgrade(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 3)
        cli("fit", IRIS, "--target Species --trees 2")
    assert "Upgrade forestcli" in cli("show iris", status=1).err


def test_nonsense_in_well_formed_nodes_cannot_crash_a_kernel(store):
    rows, rng, refused = mixed(0, n_classes=3), np.random.default_rng(0), 0
    model, _ = forest(rows, trees=2, min_node_size=5)
    for _ in range(150):
        nodes = model.trees.nodes.copy()
        nodes.view(np.int32).flat[rng.integers(nodes.size * 2)] = rng.choice(
            [-1, 0, 3, 9, 777, 2**31 - 1]
        )
        store.save(
            "odd",
            replace(
                model, predictor=replace(model.predictor, trees=replace(model.trees, nodes=nodes))
            ),
            None,
        )
        try:
            store.load("odd").model.predict(rows.data.values, WORKERS)
        except StoreError:
            refused += 1
    assert refused > 75
