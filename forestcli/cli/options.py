"""Arguments and options that several commands share."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from forestcli.cli.messages import Messages
from forestcli.cli.output import Output
from forestcli.library.options import check_option
from forestcli.library.session import Session

if TYPE_CHECKING:
    from forestcli.library.fitted import FittedModel


@dataclass(frozen=True)
class Group:
    """Marks a parameter that stands for all the options of build, and receives its result."""

    build: Callable[..., Any]
    heading: str = "Options"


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
    Option("--name", metavar="NAME", help="Store it under this name. [default: the file's name]"),
]
ClassOption = Annotated[
    str | None, Option("--class", metavar="CLASS", help="The class to report on.")
]
Threshold = Annotated[
    float | None, Option(metavar="P", help="Predict the positive class from this probability up.")
]
Seed = Annotated[int, Option(metavar="N", help="Seed for random choices.")]
Keep = Annotated[
    list[str] | None, Option(metavar="COLS", help="Input columns to copy to the output.")
]
Format = Annotated[
    Literal["text", "csv", "json"],
    Option("--format", help="How to print the result. CSV and JSON keep full precision."),
]


def load(model: str, session: Session) -> "FittedModel":
    from forestcli.library.fitted import FittedModel

    return FittedModel.open(model, session)


def load_for_rows(model: str, session: Session) -> "FittedModel":
    """Read and check the model while polars is imported. Each takes a tenth of a second or so."""
    from forestcli.library.fitted import FittedModel
    from forestcli.threads import meanwhile

    importlib.import_module("forestcli.model.store")  # so that only this thread imports
    opened = meanwhile(lambda: FittedModel.open(model, session))
    importlib.import_module("polars")
    return opened.result()


def _session(
    store: Annotated[
        Path,
        Option(
            metavar="DIR",
            envvar="FORESTCLI_STORE",
            readable=False,
            help="The folder of stored models.",
        ),
    ] = Path(".forestcli"),
    jobs: Annotated[
        int | None,
        Option(
            metavar="N",
            envvar="FORESTCLI_JOBS",
            help="How many threads to use. [default: all cores]",
        ),
    ] = None,
    quiet: Annotated[
        bool, Option("--quiet", "-q", help="Print no progress or notes. Warnings still appear.")
    ] = False,
) -> Session:
    if jobs is not None:
        os.environ["POLARS_MAX_THREADS"] = str(check_option("jobs", jobs))
    return Session(store, jobs, Messages(quiet))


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
        Option(
            metavar="[COL=]TEXT", help="Also read this text as a missing value. May be repeated."
        ),
    ] = None,
    skip_rows: Annotated[
        int | None, Option(metavar="N", help="Lines above the header. [default: detected]")
    ] = None,
    drop_lines: Annotated[
        list[str] | None,
        Option(metavar="N,N", help="Lines that are not data, such as units or totals."),
    ] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="The first line is data; columns are V1, V2, ...")
    ] = False,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How dates are written, such as %d/%m/%Y.")
    ] = None,
) -> dict[str, Any]:
    return locals()


def _plain_output(form: Format = "text") -> Output:
    return Output(form)


def _plot_output(
    form: Format = "text",
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Also save the plot as PNG or SVG.")
    ] = None,
) -> Output:
    return Output(form, image)


Common = Annotated[Session, Group(_session, "Every command")]
Reading = Annotated[dict[str, Any], Group(_reading, "Reading the data")]
Printing = Annotated[Output, Group(_plain_output)]
Plotting = Annotated[Output, Group(_plot_output)]


Sample = Annotated[
    str | None,
    Option(
        metavar="N|all",
        help="Rows to average over. [default: all, or a sample if that is slower than the fit]",
    ),
]
