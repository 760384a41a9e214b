import sys
from dataclasses import dataclass
from typing import Annotated, Literal

from typer import Argument, Option

from forestcli.cli.messages import Messages
from forestcli.cli.options import (
    ClassOption,
    Common,
    Group,
    Keep,
    ModelName,
    Reading,
    Threshold,
    load_for_rows,
)


@dataclass(frozen=True)
class Checks:
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="If the rows differ markedly from the training rows, write nothing and exit 3.",
        ),
    ] = False
    drift_report: Annotated[
        str | None,
        Option(metavar="FILE", help="Write the drift measures as JSON, instead of warning."),
    ] = None
    allow_blank: Annotated[
        list[str] | None, Option(metavar="COLS", help="Features that may be blank throughout.")
    ] = None
    allow_drift: Annotated[
        list[str] | None,
        Option(metavar="COLS", help="Features whose drift neither warns nor fails --strict."),
    ] = None


CheckGroup = Annotated[Checks, Group(Checks, "Checks for drift")]


def run(
    model: ModelName,
    checks: CheckGroup,
    reading: Reading,
    session: Common,
    data: Annotated[
        str | None,
        Argument(metavar="[DATA]", help="A CSV or Parquet file. [default: standard input]"),
    ] = None,
    out: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write this file, whole or not at all."),
    ] = None,
    form: Annotated[
        Literal["csv", "tsv", "jsonl", "parquet"] | None,
        Option("--format", help="The output's format. [default: by the ending of -o, or csv]"),
    ] = None,
    keep: Keep = None,
    bare: Annotated[bool, Option("--bare", help="Copy no input columns to the output.")] = False,
    prefix: Annotated[
        str, Option(metavar="TEXT", help="Put this before each new column's name.")
    ] = "",
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    threshold: Threshold = None,
    interval: Annotated[
        float | None,
        Option(metavar="P", help="Add bounds that hold this share of true values, such as 0.9."),
    ] = None,
    quantiles: Annotated[
        str | None, Option(metavar="P,P", help="Add these quantiles of the true value.")
    ] = None,
    reasons: Annotated[
        int | None,
        Option(metavar="K", help="Add the K features that push hardest towards the answer."),
    ] = None,
    top: Annotated[
        int | None,
        Option(metavar="N", help="Write only the N rows that score highest, in that order."),
    ] = None,
    class_name: ClassOption = None,
    with_model: Annotated[
        bool, Option("--with-model", help="Add the model's name and version.")
    ] = False,
    oob: Annotated[
        bool, Option("--oob", help="Predict training rows with the trees that never saw them.")
    ] = False,
) -> None:
    """Score each row, and write the input's columns followed by the results.

    Example: zcat today.csv.gz | forestcli predict ozone@prod --keep id -o scores.csv
    """
    options = {
        "keep": keep,
        "prefix": prefix,
        "proba": proba,
        "threshold": threshold,
        "interval": interval,
        "quantiles": quantiles,
        "reasons": reasons,
        "top": top,
        "class_": class_name,
        "with_model": with_model,
        "oob": oob,
        **vars(checks),
        **reading,
    }
    if not out and sys.stdout.isatty() and isinstance(session.listener, Messages):
        session.listener.shows_progress = False  # a bar would cut into the rows
    source = "-" if data is None and not oob else data
    fitted = load_for_rows(model, session)
    fitted.predict_to(out or "-", source, format=form, bare=bare, **options)
