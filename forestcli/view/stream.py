"""Write a long table block by block."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import polars as pl

from forestcli.data.parquet import as_text
from forestcli.errors import InputError
from forestcli.phrases import quoted
from forestcli.threads import read_ahead

Columns = Sequence[pl.Series]


def _frame(names: Sequence[str], columns: Columns) -> pl.DataFrame:
    return pl.DataFrame([series.alias(name) for name, series in zip(names, columns, strict=True)])


def _as_json(names: Sequence[str], columns: Columns) -> pl.DataFrame:
    return _frame(names, [as_text(s) if s.dtype == pl.Binary else s for s in columns])


def _delimited(
    names: Sequence[str], blocks: Iterable[Columns], sep: str
) -> Iterator[bytes | memoryview]:
    header = io.StringIO()
    csv.writer(header, delimiter=sep).writerow(names)
    pending = header.getvalue().removesuffix("\r\n").encode() + b"\n"
    for columns in blocks:
        flat = [
            as_text(series)
            if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Duration)
            else series
            for series in columns
        ]
        buffer = io.BytesIO()
        buffer.write(pending)
        _frame([str(i) for i in range(len(flat))], flat).write_csv(
            buffer, include_header=False, separator=sep
        )
        pending = b""
        yield buffer.getbuffer()
    yield pending


def _json_lines(names: Sequence[str], blocks: Iterable[Columns]) -> Iterator[bytes]:
    for columns in blocks:
        yield _as_json(names, columns).write_ndjson().encode()


def _json_document(names: Sequence[str], blocks: Iterable[Columns]) -> Iterator[bytes]:
    opening, is_open = b'{"rows": [', False
    for columns in blocks:
        rows = _as_json(names, columns).write_json().encode()[1:-1]
        yield (b"," if is_open else opening) + rows
        is_open = True
    if not is_open:
        yield opening
    yield b"]}\n"


def _write_parquet(
    names: Sequence[str], blocks: Iterable[Columns], empty: Columns, out: BinaryIO
) -> None:
    """polars cannot append to Parquet, so blocks wait on disk and are streamed into one file."""
    import shutil
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for number, columns in enumerate(blocks):
            paths.append(Path(folder, f"{number}.arrow"))
            with paths[-1].open("wb") as file:
                _frame(names, columns).write_ipc(file)
        source = pl.scan_ipc(paths, glob=False) if paths else _frame(names, empty).lazy()
        source.sink_parquet(whole := Path(folder, "all.parquet"))
        with whole.open("rb") as written:
            shutil.copyfileobj(written, out)


def write_table(
    names: Sequence[str], blocks: Iterable[Columns], empty: Columns, form: str, out: BinaryIO
) -> None:
    """empty gives the columns' types if there are no blocks. Each block is flushed as it comes."""
    if form not in ("csv", "tsv") and len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(
            f"Two columns are named {quoted(repeated)}, which {form} cannot hold. "
            "Choose columns with --keep."
        )
    if form == "parquet":
        _write_parquet(names, blocks, empty, out)
        return
    pieces: Iterable[bytes | memoryview]
    if form in ("csv", "tsv"):
        pieces = _delimited(names, read_ahead(blocks), "," if form == "csv" else "\t")
    elif form == "jsonl":
        pieces = _json_lines(names, read_ahead(blocks))
    else:
        pieces = _json_document(names, read_ahead(blocks))
    for piece in pieces:
        out.write(piece)
        out.flush()
