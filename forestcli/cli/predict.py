from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from forestcli.cli.options import Common, Group, Keep, ModelName, Reading, number_in, refuse_options
from forestcli.cli.session import Session, refuse_reading
from forestcli.errors import RefusedError, UsageError
from forestcli.phrases import suggestion

if TYPE_CHECKING:
    import polars as pl

    from forestcli.score.drift import Drift
    from forestcli.score.out_of_bag import OutOfBag
    from forestcli.score.results import Results

_MOST_WARNINGS = 10
_CLASH_REMEDY = "Give the new columns a --prefix, or choose input columns with --keep."


@dataclass(frozen=True)
class Checks:
    strict: Annotated[
        bool, Option("--strict", help="On marked drift, write nothing and exit 3.")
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


CheckGroup = Annotated[Checks, Group(Checks)]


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
        Option("--format", help="[default: by the ending of -o, or csv]"),
    ] = None,
    keep: Keep = None,
    bare: Annotated[bool, Option("--bare", help="Pass no input columns through.")] = False,
    prefix: Annotated[
        str, Option(metavar="TEXT", help="Put this before each new column's name.")
    ] = "",
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    threshold: Annotated[
        float | None,
        Option(
            metavar="P",
            callback=number_in(0, 1),
            help="Predict the positive class from this probability up.",
        ),
    ] = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="P",
            callback=number_in(0, 1, True),
            help="Add bounds that hold this share of true values.",
        ),
    ] = None,
    reasons: Annotated[
        int | None,
        Option(min=1, max=1000, metavar="K", help="Add each row's K largest contributions."),
    ] = None,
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
    from forestcli.cli.destination import destination, form_for
    from forestcli.data.reader import Reader
    from forestcli.score.batch import Batch, kept_positions, require_no_clash
    from forestcli.score.results import Request, Results
    from forestcli.view.stream import write_table

    if bare:
        refuse_options("passes columns through, which --bare forbids. Drop one of them", keep=keep)
    chosen_form, stored, workers = form_for(out, form), session.store.load(model), session.workers
    fitted, schema = stored.model, stored.model.schema
    request = Request(
        proba,
        threshold,
        interval,
        reasons or 0,
        stored.version.label if with_model else None,
        prefix,
    )
    explainer = out_of_bag = None
    if reasons:
        from forestcli.explain.reasons import TopReasons

        refuse_options(
            "explains predictions by all the trees, so cannot go with --reasons", oob=oob
        )
        explainer = TopReasons(fitted, reasons, workers)
    results = Results(fitted, request, workers, explainer)
    if oob:
        from forestcli.score.out_of_bag import OutOfBag

        out_of_bag = OutOfBag(fitted, stored.training(), workers)
        if data is None:
            refuse_reading(reading)
            refuse_options(
                "checks new rows, and --oob without DATA reads none. Drop it", **vars(checks)
            )
            names, columns = _stored_rows(out_of_bag, results, [] if bare else keep)
            with destination(out) as file:
                write_table(names, [columns], [], chosen_form, file)
            return

    allow_blank = schema.feature_numbers(checks.allow_blank or ())
    allow_drift = schema.feature_numbers(checks.allow_drift or ())
    with (
        Reader(data or "-", reading, schema.names) as reader,
        destination(out, withhold=checks.strict) as file,
    ):
        batch = Batch(reader, fitted, allow_blank, allow_drift)
        kept = (
            kept_positions(reader, keep) if keep else [] if bare else list(range(len(reader.names)))
        )
        names = [reader.names[position] for position in kept]
        require_no_clash(names, results.names, reader.name, _CLASH_REMEDY)
        blocks = batch.scored(kept, out_of_bag.predict if out_of_bag else results.predict, results)
        if out or not sys.stdout.isatty():
            blocks = _with_progress(blocks, session)
        write_table(
            names + results.names, blocks, results.empty_table(len(names)), chosen_form, file
        )
        _report_drift(batch.drift(), checks, stored.version.label, session)


def _stored_rows(
    out_of_bag: OutOfBag, results: Results, keep: list[str] | None
) -> tuple[list[str], list[pl.Series]]:
    from forestcli.data.names import split_names
    from forestcli.score.batch import require_no_clash

    stored = out_of_bag.stored_columns()
    names = list(stored) if keep is None else split_names(keep, stored.__contains__)
    for name in names:
        if name not in stored:
            raise UsageError(
                f"{name!r} is not stored with the model; "
                f"to keep it, give the training file as DATA. {suggestion(name, stored)}"
            )
    require_no_clash(names, results.names, "The training file", _CLASH_REMEDY)
    added = results.columns(out_of_bag.data.values, out_of_bag.predict(out_of_bag.data))
    return names + results.names, [*(stored[name] for name in names), *added]


def _with_progress(
    blocks: Iterator[list[pl.Series]], session: Session
) -> Iterator[list[pl.Series]]:
    done = 0
    for columns in blocks:
        yield columns
        done += len(columns[0])
        session.talk.progress("Scoring", done, 0)
    session.talk.stop_progress()


def _report_drift(drift: Drift, checks: Checks, label: str, session: Session) -> None:
    findings = drift.findings
    if checks.drift_report:
        from forestcli.cli.destination import destination
        from forestcli.view.formats import json_text

        report = {
            "model": label,
            "rows": drift.rows,
            "marked": drift.marked,
            "features": [vars(f) for f in drift.features],
        }
        with destination(checks.drift_report) as file:
            file.write(json_text(report).encode())
    else:
        for finding in findings[:_MOST_WARNINGS]:
            session.talk.warn(finding)
        if len(findings) > _MOST_WARNINGS:
            session.talk.warn(
                f"{len(findings) - _MOST_WARNINGS} more findings; --drift-report FILE lists all."
            )
    if checks.strict and drift.marked:
        raise RefusedError(
            f"--strict refused the input, and nothing was written: {findings[0]}. "
            "Check the feed, refit, or name the feature in --allow-drift."
        )
