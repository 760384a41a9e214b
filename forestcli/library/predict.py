"""Score rows: into a frame, or a block at a time into a file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Unpack, cast

from forestcli.errors import RefusedError, UsageError, refuse_options
from forestcli.library.options import Names, Reading, checked, read_options, refuse_reading

if TYPE_CHECKING:
    import polars as pl

    from forestcli.arrays import Floats
    from forestcli.data.reader import Data
    from forestcli.library.fitted import FittedModel
    from forestcli.score.batch import Part
    from forestcli.score.drift import Drift
    from forestcli.score.out_of_bag import OutOfBag
    from forestcli.score.results import Results
    from forestcli.score.top import ScoredRows, Top
    from forestcli.threads import Workers

_MOST_WARNINGS = 10
_CLASH_REMEDY = "Give the new columns a --prefix, or choose input columns with --keep."
_CHECKS = ("strict", "drift_report", "allow_blank", "allow_drift")


class Scoring(Reading, total=False):
    keep: Names | None
    prefix: str | None
    proba: bool
    threshold: float | None
    interval: float | None
    quantiles: Sequence[float] | float | str | None
    reasons: int | None
    top: int | None
    class_: str | None
    with_model: bool
    oob: bool
    strict: bool
    drift_report: str | os.PathLike[str] | None
    allow_blank: Names | None
    allow_drift: Names | None


@dataclass(frozen=True)
class _Scored:
    names: list[str]
    blocks: "Iterable[list[pl.Series]]"
    empty: "list[pl.Series]"  # gives the columns' types if there are no blocks


@checked
def predict(
    fitted: "FittedModel", data: "Data | None" = None, **options: Unpack[Scoring]
) -> "pl.DataFrame":
    """The added columns for each row, after any that keep names."""
    import polars as pl

    results = _results(fitted, options, as_text=False)
    if (values := _few_rows(fitted, data, options)) is not None:
        columns = results.columns(values, results.predict(values, fitted.workers))
        return pl.DataFrame(dict(zip(results.names, columns, strict=True)))
    with _scored(fitted, data, results, {"keep": [], **options}) as scored:
        blocks = list(scored.blocks) or [scored.empty]
    columns = [pl.concat(series) for series in zip(*blocks, strict=True)]
    return pl.DataFrame(dict(zip(scored.names, columns, strict=True)))


@checked
def predict_to(
    fitted: "FittedModel",
    output: str | os.PathLike[str],
    data: "Data | None" = None,
    *,
    format: str | None = None,
    bare: bool = False,
    **options: Unpack[Scoring],
) -> None:
    """Write the input's columns and the added ones, in memory that does not grow with the rows."""
    from forestcli.view.destination import destination, form_for
    from forestcli.view.stream import write_table

    if bare:
        reason = "passes columns through, which --bare forbids. Drop one of them"
        refuse_options(reason, keep=options.get("keep"))
        options["keep"] = []
    path = os.fspath(output)
    form = form_for(path, format)
    results = _results(fitted, options, as_text=form in ("csv", "tsv"))
    with (
        _scored(fitted, data, results, options) as scored,
        destination(path, withhold=options.get("strict", False)) as file,
    ):
        write_table(scored.names, scored.blocks, scored.empty, form, file)


def _results(fitted: "FittedModel", options: Scoring, as_text: bool) -> "Results":
    """as_text is for formats that cannot hold a record in a cell."""
    from forestcli.score import results

    model, workers = fitted.model, fitted.workers
    if (threshold := options.get("threshold")) is not None:
        model = results.with_threshold(model, threshold)
    additions, ranked_by = [results.answers(model)], _ranking_output(fitted, options)
    if options.get("proba"):
        additions.append(results.probabilities(model))
    if coverage := options.get("interval"):
        additions.append(results.bounds(model, coverage, workers))
    if levels := options.get("quantiles"):
        additions.append(results.quantiles(model, cast("list[float]", levels), workers))
    if count := options.get("reasons"):
        from forestcli.explain.reasons import top_reasons

        reason = "leaves trees out, and --reasons explains them all. Drop one of them"
        refuse_options(reason, oob=options.get("oob"))
        additions.append(top_reasons(model, count, as_text, ranked_by, workers))
    if options.get("with_model"):
        additions.append(results.constant("model", fitted.label))
    return results.Results(model, additions, options.get("prefix") or "")


def _ranking_output(fitted: "FittedModel", options: Scoring) -> int | None:
    from forestcli.score.top import ranking_output

    if options.get("top"):
        return ranking_output(fitted.model.task, options.get("class_"))
    refuse_options("names the class that --top ranks by. Add --top", class_=options.get("class_"))
    return None


def _top(fitted: "FittedModel", options: Scoring) -> "Top | None":
    from forestcli.score.top import Top

    output = _ranking_output(fitted, options)
    return None if output is None else Top(cast(int, options["top"]), output)


def _table(
    blocks: "Iterable[ScoredRows]", top: "Top | None", results: "Results"
) -> "Iterator[list[pl.Series]]":
    """Reasons and intervals cost most, so they come after the choice of rows."""
    for rows in top.of(blocks) if top else blocks:
        yield [*rows.cells, *results.columns(rows.values, rows.prediction)]


def _few_rows(fitted: "FittedModel", data: "Data | None", options: Scoring) -> "Floats | None":
    """A web handler's row or two, if they are ordinary, need neither a reader nor a drift check."""
    if options.keys() & {"keep", "oob", "top", *_CHECKS, *Reading.__annotations__}:
        return None
    if fitted.model.schema.exposure:
        return None
    values = fitted.row_encoder.encode(data)
    return values if values is not None and fitted.model.profile.covers(values) else None


@contextmanager
def _scored(
    fitted: "FittedModel", data: "Data | None", results: "Results", options: Scoring
) -> "Iterator[_Scored]":
    from forestcli.data.reader import Reader
    from forestcli.score.batch import Batch, kept_positions, require_no_clash

    schema, keep, out_of_bag = fitted.model.schema, options.get("keep"), None
    if options.get("oob"):
        from forestcli.score.out_of_bag import OutOfBag

        out_of_bag = OutOfBag(results.model, fitted.training(), fitted.workers)
    top = _top(fitted, options)
    if data is None:
        if out_of_bag is None:
            raise UsageError("No data was given. Give some rows, or ask for --oob.")
        yield _training_rows(out_of_bag, top, results, options)
        return
    allow_blank = schema.feature_numbers(options.get("allow_blank") or ())
    allow_drift = schema.feature_numbers(options.get("allow_drift") or ())
    with Reader(data, read_options(options), schema.input_names) as reader:
        batch = Batch(reader, fitted.model, allow_blank, allow_drift)
        kept = list(range(len(reader.names))) if keep is None else kept_positions(reader, keep)
        names = [reader.names[position] for position in kept]
        require_no_clash(names, results.names, reader.name, _CLASH_REMEDY)

        def blocks() -> "Iterator[ScoredRows]":
            done = 0
            for count, scored in _each_scored(
                batch.with_cells(kept), out_of_bag, top, results, fitted.workers
            ):
                yield scored
                done += count
                fitted.session.listener.progress("Scoring", done, 0)
            fitted.report_skipped(reader)
            _report_drift(fitted, batch.drift(), options)

        table = _table(blocks(), top, results)
        yield _Scored(names + results.names, table, results.empty_table(len(names)))


def _each_scored(
    parts: "Iterable[Part]",
    out_of_bag: "OutOfBag | None",
    top: "Top | None",
    results: "Results",
    workers: "Workers",
) -> "Iterator[tuple[int, ScoredRows]]":
    """With the number of rows read. Only plain scoring has no memory of earlier parts."""
    from forestcli.score.top import ScoredRows
    from forestcli.threads import read_ahead

    def plainly(part: "Part", workers: "Workers") -> tuple[int, ScoredRows]:
        cells, rows = part
        return len(rows), ScoredRows.of(cells, rows, results.predict(rows.values, workers))

    if out_of_bag:
        for cells, rows in read_ahead(parts):
            yield len(rows), ScoredRows.of(cells, rows, out_of_bag.predict(rows))
    elif top:
        for cells, rows in read_ahead(parts):
            yield len(rows), top.contenders(results.model, cells, rows, workers)
    else:
        yield from workers.stream(plainly, parts)


def _training_rows(
    out_of_bag: "OutOfBag", top: "Top | None", results: "Results", options: Scoring
) -> _Scored:
    from forestcli.data.names import split_names
    from forestcli.phrases import suggestion
    from forestcli.score.batch import require_no_clash
    from forestcli.score.top import ScoredRows

    refuse_reading(options)
    checks = {name: options.get(name) for name in _CHECKS}
    refuse_options("checks new rows, and --oob without DATA reads none. Drop it", **checks)
    stored, keep = out_of_bag.stored_columns(), options.get("keep")
    names = list(stored) if keep is None else split_names(keep, stored.__contains__)
    for name in names:
        if name not in stored:
            raise UsageError(
                f"{name!r} is not stored with the model; "
                f"to keep it, give the training file as DATA. {suggestion(name, stored)}"
            )
    require_no_clash(names, results.names, "The training file", _CLASH_REMEDY)
    data = out_of_bag.data
    rows = ScoredRows.of([stored[name] for name in names], data, out_of_bag.predict(data))
    return _Scored(names + results.names, _table([rows], top, results), [])


def _report_drift(fitted: "FittedModel", drift: "Drift", options: Scoring) -> None:
    findings = drift.findings
    if path := options.get("drift_report"):
        from forestcli.view.destination import write_text
        from forestcli.view.formats import json_text

        features = [vars(feature) for feature in drift.features]
        report = {"model": fitted.label, "rows": drift.rows, "marked": drift.marked}
        write_text(path, [json_text({**report, "features": features})])
    else:
        for finding in findings[:_MOST_WARNINGS]:
            fitted.warn(finding)
        if (more := len(findings) - _MOST_WARNINGS) > 0:
            fitted.warn(f"{more} more findings; --drift-report FILE lists all.")
    if options.get("strict") and drift.marked:
        raise RefusedError(
            f"--strict refused the input, and nothing was written: {findings[0]}. "
            "Check the feed, refit, or name the feature in --allow-drift."
        )
