"""A store that other users, other commands and the file system act on."""

import errno
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import IRIS, WORKERS, write

FIT = ("fit", IRIS, "--target Species --trees 3")


@pytest.mark.parametrize(
    ("folder", "umask", "inner", "file"),
    [(0o2775, 0o002, 0o775, 0o664), (0o750, 0o022, 0o750, 0o640), (None, 0o002, 0o700, 0o600)],
)
def test_an_existing_folder_sets_the_terms(cli, store, folder, umask, inner, file):
    if folder:
        store.folder.mkdir()
        store.folder.chmod(folder)
    before = os.umask(umask)
    try:
        for line in (FIT, FIT, ["models tag iris prod"], ["models gc"]):
            cli(*line)
    finally:
        os.umask(before)
    assert (store.folder / "iris").stat().st_mode & 0o777 == inner
    assert [path.stat().st_mode & 0o777 for path in store.folder.glob("iris/*")] == [file] * 4


AS_A_USER = """
import contextlib, io, json, os
from forestcli.cli.main import run

def said(line):
    with contextlib.redirect_stderr(io.StringIO()) as err:
        return run([*line.split(), "--store", "s"]), err.getvalue()

fit = "fit iris.csv --target Species --trees 3"
for line in (fit, "models list"):  # these also import what is needed, while that is allowed
    said(line)
if os.geteuid() == 0:  # root is never refused
    os.setuid(65534)
    os.rename("s", "roots")
    said(fit)
found = {}
for path, mode, lines in [
    ("s", 0o500, [fit]),
    ("s/iris", 0o500, [fit, "models tag iris prod", "models rm iris"]),
    ("s/iris", 0, ["show iris", "show s/iris/1.joblib", "models list"]),
    ("s", 0, ["show iris"]),
]:
    os.chmod(path, mode)
    found |= {f"{path} {mode:o} {line}": said(line) for line in lines}
    os.chmod(path, 0o700)
open("found.json", "w").write(json.dumps(found))
"""


def test_a_permission_error_says_so():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        write(Path(folder, "iris.csv"), IRIS.read_bytes()).chmod(0o644)
        subprocess.run([sys.executable, "-c", AS_A_USER], cwd=folder, check=True, timeout=120)
        found = json.loads(Path(folder, "found.json").read_text())
    status, warning = found.pop("s/iris 0 models list")
    assert (status, "no permission" in warning) == (0, True)
    status, message = found.pop("s 0 show iris")  # the parser of options may notice first
    assert status and ("not readable" in message or "Permission denied" in message)
    for case, (status, message) in found.items():
        assert (status, message.count("\n"), "Permission denied" in message) == (1, 1, True), case


def test_a_store_without_hard_links_fails_before_the_data_is_read(cli, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "link", refuse)
    assert "hard links" in cli("fit absent.csv --target y", status=1).err
    assert os.listdir() == []


def test_contents_reach_the_disk_before_their_name_and_the_name_after(cli, store, monkeypatch):
    events, link = [], os.link
    monkeypatch.setattr(os, "fsync", lambda number: events.append(os.fstat(number).st_ino))
    monkeypatch.setattr(os, "link", lambda old, new: (link(old, new), events.append(new)))
    cli(*FIT)
    version = store.resolve("iris")
    for path in (version.data_path, version.path):
        named = events.index(path)
        assert path.stat().st_ino in events[:named]
        assert events[named + 1] == path.parent.stat().st_ino
    assert {store.folder.stat().st_ino, store.folder.parent.stat().st_ino} <= set(events)


def test_a_loaded_model_outlives_gc_and_overwriting(cli, store):
    cli(*FIT)
    stored = store.load("iris")
    values = store.load("iris").training.data.values
    expected = stored.model.predict(values, WORKERS)
    write(stored.version.path, bytes(stored.version.path.stat().st_size))
    cli(*FIT)
    assert "Deleted iris@1" in cli("models gc").err
    found = stored.model.predict(stored.training.data.values, WORKERS)
    np.testing.assert_equal(vars(found), vars(expected))
