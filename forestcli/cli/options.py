"""Arguments and options that several commands share."""

import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from forestcli.cli.output import Output
from forestcli.cli.session import Session
from forestcli.data.options import BLANKS, ReadOptions
from forestcli.errors import UsageError


@dataclass(frozen=True)
class Group:
    """Marks a parameter that stands for all the options of build, and receives its result."""

    build: Callable[..., Any]


def number_in(
    low: float, high: float, open_ends: bool = False
) -> Callable[[float | None], float | None]:
    """typer's own bounds let nan through."""

    def check(value: float | None) -> float | None:
        if value is not None and not (
            math.isfinite(value) and (low < value < high if open_ends else low <= value <= high)
        ):
            bounds = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            raise BadParameter(f"{value} is not {bounds}.")
        return value

    return check


def counting_numbers(items: list[str] | None, complaint: str) -> frozenset[int]:
    """Of an option that may be repeated, or joined by commas."""
    parts = [part.strip() for item in items or () for part in item.split(",")]
    if not all(part.isdecimal() and int(part) for part in parts):
        raise UsageError(complaint)
    return frozenset(map(int, parts))


def refuse_options(reason: str, **given: object) -> None:
    """An option that does not apply is an error, never ignored."""
    for name, value in given.items():
        if value is not None and value is not False and value != []:
            raise UsageError(f"--{name.strip('_').replace('_', '-')} {reason}.")


ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A stored name, name@3, name@tag, or a .joblib file.")
]
DataPath = Annotated[
    str, Argument(metavar="DATA", help="A CSV or Parquet file, or - for standard input.")
]
DataOption = Annotated[
    str | None,
    Option("--data", metavar="DATA", help="Rows to measure on. [default: the training rows]"),
]
SaveName = Annotated[
    str | None,
    Option("--name", metavar="NAME", help="Store it under this name. [default: the file's]"),
]
ClassOption = Annotated[
    str | None, Option("--class", metavar="CLASS", help="The class to speak of.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seed for random choices.")]
Keep = Annotated[list[str] | None, Option(metavar="COLS", help="Input columns to pass through.")]
Format = Annotated[
    Literal["text", "csv", "json"], Option("--format", help="CSV and JSON keep full precision.")
]


def _session(
    store: Annotated[
        Path, Option(metavar="DIR", envvar="FORESTCLI_STORE", help="The folder of stored models.")
    ] = Path(".forestcli"),
    jobs: Annotated[
        int | None,
        Option(
            min=1,
            max=1024,
            metavar="N",
            envvar="FORESTCLI_JOBS",
            help="Threads. [default: all cores]",
        ),
    ] = None,
    quiet: Annotated[
        bool, Option("--quiet", "-q", help="No progress or notes; warnings still appear.")
    ] = False,
) -> Session:
    if jobs:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)
    return Session(store, jobs, quiet)


def _reading(
    sep: Annotated[
        str | None,
        Option(metavar="CHAR", help="Field separator, tab, or space. [default: detected]"),
    ] = None,
    encoding: Annotated[str, Option(metavar="NAME", help="The file's text encoding.")] = "utf-8",
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="Decimal mark. [default: detected]")
    ] = None,
    na: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Another cell that means missing; may be repeated."),
    ] = None,
    skip_rows: Annotated[
        int | None,
        Option(min=0, max=10**6, metavar="N", help="Lines above the header. [default: detected]"),
    ] = None,
    drop_lines: Annotated[
        list[str] | None,
        Option(metavar="N,N", help="Lines that are not data, such as units or totals."),
    ] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="The first line is data; columns are V1, V2, ...")
    ] = False,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="A strptime pattern, such as %d/%m/%Y.")
    ] = None,
) -> ReadOptions:
    sep = "\t" if sep in ("tab", r"\t") else sep
    is_mark = sep and len(sep) == 1 and sep.isascii() and not sep.isalnum() and sep not in '"\r\n'
    if sep not in (None, BLANKS) and not is_mark:
        raise UsageError(
            f"--sep {sep!r} cannot separate fields. Give one punctuation mark, tab, or space."
        )
    lines = counting_numbers(drop_lines, "--drop-lines takes line numbers from 1, such as 2,155.")
    markers = tuple(marker.strip() for marker in na or ())
    return ReadOptions(
        sep, encoding, decimal, markers, skip_rows, lines, not no_header, date_format
    )


def _plain_output(form: Format = "text") -> Output:
    return Output(form)


def _plot_output(
    form: Format = "text",
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Also save the plot as PNG or SVG.")
    ] = None,
) -> Output:
    return Output(form, image)


Common = Annotated[Session, Group(_session)]
Reading = Annotated[ReadOptions, Group(_reading)]
Printing = Annotated[Output, Group(_plain_output)]
Plotting = Annotated[Output, Group(_plot_output)]


def _sampling(
    sample: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="Rows to average over. [default: all, unless that would outlast the fit]",
        ),
    ] = None,
    seed: Seed = 0,
) -> tuple[int | None, int]:
    if sample is None or sample == "all":
        return None if sample is None else sys.maxsize, seed
    if not sample.isdecimal() or int(sample) < 2:
        raise UsageError(f"--sample {sample} is not a number of rows. Give 2 or more, or all.")
    return int(sample), seed


SampleAndSeed = Annotated[tuple[int | None, int], Group(_sampling)]
