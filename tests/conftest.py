import csv
import io
import json
import runpy
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES

import pytest

from forestcli.cli.main import run
from forestcli.model.store import Store


def pytest_sessionstart(session):
    """Never test a binary that is older than its source."""
    build = runpy.run_path(str(session.config.rootpath / "setup.py"))
    for source in build["sources"]():
        if build["is_stale"](source, source.with_suffix(EXTENSION_SUFFIXES[0])):
            raise pytest.UsageError(
                f"{source} has changed. Run: python setup.py -q build_ext --inplace"
            )


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    @property
    def json(self):
        return json.loads(self.out)

    def numbers(self, column):
        return [float(row[column]) for row in self.rows]


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    """Every test works in a folder, and a store, of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FORESTCLI_STORE", str(tmp_path / "store"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")
    return Store(tmp_path / "store")


@pytest.fixture
def cli(capsysbinary):
    """Run a command in this process. Strings are split at spaces; lists and paths are not."""

    def invoke(*parts, status=0):
        words = [
            str(word)
            for part in parts
            for word in (
                part.split()
                if isinstance(part, str)
                else part
                if isinstance(part, list)
                else [part]
            )
        ]
        found = run(words)
        out, err = (text.decode() for text in capsysbinary.readouterr())
        assert status is None or found == status, err
        return Outcome(found, out, err)

    return invoke
