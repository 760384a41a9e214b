"""The three databases, behind one interface: load a table, run a query, get the added columns."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest


class QueryError(Exception):
    pass


def _quoted(text, quote):
    return quote + text.replace(quote, quote * 2) + quote


def _loading(table, types, rows):
    """Each cell is None or text, which the engine converts to its column's type."""
    table = _quoted(table, '"')
    columns = ", ".join(_quoted(name, '"') + f" {kind}" for name, kind in types.items())
    values = ", ".join(
        "(" + ", ".join("NULL" if cell is None else _quoted(cell, "'") for cell in row) + ")"
        for row in rows
    )
    return (
        f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({columns}); "
        f"INSERT INTO {table} VALUES {values};"
    )


def _added(names, rows, n_given):
    return {name: [row[i] for row in rows] for i, name in enumerate(names) if i >= n_given}


class SQLite:
    name = "sqlite"

    def run(self, query, types, rows, table="data"):
        def stored(cell, kind):
            if cell is not None and kind == "BOOLEAN":
                return cell.lower() in ("true", "1")
            return float(cell) if cell is not None and kind == "FLOAT8" else cell

        with closing(sqlite3.connect(":memory:")) as database:
            database.executescript(_loading(table, types, [[None] * len(types)]))
            name = _quoted(table, '"')
            database.execute(f"DELETE FROM {name}")
            database.executemany(
                f"INSERT INTO {name} VALUES ({', '.join('?' * len(types))})",
                [list(map(stored, row, types.values())) for row in rows],
            )
            try:
                cursor = database.execute(query)
                return _added([d[0] for d in cursor.description], cursor.fetchall(), len(types))
            except sqlite3.Error as error:
                raise QueryError(str(error)) from None


class DuckDB:
    name = "duckdb"

    def __init__(self, database):
        self._database = database

    def run(self, query, types, rows, table="data"):
        import duckdb

        self._database.execute(_loading(table, types, rows))
        try:
            self._database.execute(f"CREATE OR REPLACE TABLE scored AS {query}")
            names = self._database.table("scored").columns[len(types) :]
            added = ", ".join(_quoted(name, '"') for name in names)
            found = self._database.execute(f"SELECT {added} FROM scored").fetchall()
            return _added(names, found, 0)
        except duckdb.Error as error:
            raise QueryError(str(error)) from None


class PostgreSQL:
    name = "postgres"

    def __init__(self, programs, folder):
        self._command = [programs / "psql", "-Xq", "--csv", "-v", "ON_ERROR_STOP=1"]
        self._command += ["-h", folder, "-p", "5432", "-U", "tester", "postgres"]

    def run(self, query, types, rows, table="data"):
        # Settings that must not matter.
        settings = "SET DateStyle = 'SQL, DMY'; SET standard_conforming_strings = off;\n"
        # A table keeps no order of its own.
        types, rows = {"#": "INTEGER", **types}, [[str(i), *row] for i, row in enumerate(rows)]
        script = f"{_loading(table, types, rows)}\n{settings}{query}"
        done = subprocess.run(
            self._command, input=script.encode(), capture_output=True, env=_environment()
        )
        if done.returncode:
            raise QueryError(done.stderr.decode())
        names, *found = csv.reader(io.StringIO(done.stdout.decode(), newline=""))
        return _added(names, sorted(found, key=lambda row: int(row[0])), len(types))


def _environment():
    """Without any PG variable, which could name another server."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return kept | {"PGCLIENTENCODING": "UTF8"}


def _postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
    for initdb in filter(None, [shutil.which("initdb"), *debian]):
        return Path(initdb).resolve().parent
    if os.environ.get("FORESTCLI_REQUIRE_POSTGRES"):
        pytest.fail("PostgreSQL is not installed.")
    pytest.skip("PostgreSQL is not installed, so its SQL was not run.")


@contextmanager
def _postgres():
    """A server of its own, which listens only on a socket in a private folder."""
    programs = _postgres_programs()
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, env=_environment())

        run("initdb", "--no-sync", "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C")
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c timezone=UTC"
        run("pg_ctl", "start", "-w", "-l", f"{folder}/log", "-o", options)
        try:
            yield PostgreSQL(programs, folder)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def started(name):
    if name == "sqlite":
        yield SQLite()
    elif name == "duckdb":
        import duckdb

        config = {"threads": 1, "autoinstall_known_extensions": False}
        with duckdb.connect(config=config) as database:
            database.execute("SET TimeZone = 'UTC'")
            yield DuckDB(database)
    else:
        with _postgres() as server:
            yield server
