"""Why rows got their predictions."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import Names, Reading, checked, read_options
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.data.reader import Data
    from forestcli.explain.batches import Explained
    from forestcli.library.fitted import FittedModel
    from forestcli.view.page import Block

MOST_WATERFALLS = 6


@checked
def explain(
    fitted: "FittedModel",
    data: "Data | None" = None,
    *,
    method: str | None = None,
    row: int | Sequence[int] = (),
    keep: Names = (),
    class_: str | None = None,
    summary: bool = False,
    similar: int | None = None,
    sample: int | str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """Each row's prediction, as a baseline plus a contribution from each feature.

    summary gives each feature's mean contribution instead, and similar the nearest training rows.
    """
    import polars as pl

    rows: dict[str, Any] = {"row": row, "keep": keep}
    size = None if sample is None else int(sample)
    if summary:
        reason = "is for single rows, and --summary averages over all. Drop one of them"
        refuse_options(reason, row=row or None, keep=keep or None, similar=similar)
        return _summary(fitted, data, method or "path", class_, size, seed, reading)
    if similar:
        from forestcli.library.similar import similar_rows

        reason = "is for contributions, which --similar does not give. Drop one of them"
        refuse_options(reason, method=method, class_=class_)
        return similar_rows(fitted, data, similar, size, seed, reading, **rows)
    options: dict[str, Any] = {"method": method, "class_": class_, "sample": sample, **rows}
    names, stream = explained_parts(fitted, data, **options, **reading)
    parts = list(stream)
    pieces = zip(*(part.columns(fitted.model) for part in parts), strict=True)
    columns = [pl.concat(series).to_numpy() for series in pieces] or [[] for _ in names]
    return Result(
        dict(zip(names, columns, strict=True)), partial(explanation_blocks, fitted, parts)
    )


def _summary(
    fitted: "FittedModel",
    data: "Data | None",
    method: str,
    class_name: str | None,
    sample: int | None,
    seed: int,
    reading: Reading,
) -> Result:
    from forestcli.explain.sampling import Sampling
    from forestcli.explain.summary import summarise
    from forestcli.view.pages.contribution_summary import summary_blocks

    model, outputs = fitted.model, fitted.model.task.chosen_outputs(class_name)
    if data is None:
        fitted.training("Give some rows as DATA.")
    rows = fitted.rows(data, reading)
    sampling = Sampling(sample, seed, is_dear=method == "shap")
    found = summarise(model, rows, outputs, method, sampling, fitted.workers)
    fitted.note_sample(found.rows, len(rows))
    details = {"method": method, "rows_used": found.rows}
    return Result(found.table(model), partial(summary_blocks, model, found), details)


@checked
def explained_parts(
    fitted: "FittedModel",
    data: "Data | None" = None,
    *,
    method: str = "path",
    row: Sequence[int] = (),
    keep: Sequence[str] = (),
    class_: str | None = None,
    sample: int | None = None,
    **reading: Unpack[Reading],
) -> "tuple[list[str], Iterator[Explained]]":
    """Each row's contributions a few rows at a time, with the names of the table's columns."""
    from contextlib import ExitStack

    from forestcli.data.reader import Reader
    from forestcli.explain.batches import explain_file, long_names
    from forestcli.score.batch import kept_positions, require_no_clash

    if data is None:
        raise UsageError("No data was given. Give some rows, or ask for --summary or --similar.")
    refuse_options("is for --summary and --similar. Choose rows with --row", sample=sample)
    model, outputs = fitted.model, fitted.model.task.chosen_outputs(class_)
    with ExitStack() as opened:
        reader = opened.enter_context(Reader(data, read_options(reading), model.schema.input_names))
        kept = kept_positions(reader, keep)
        kept_names = [reader.names[position] for position in kept]
        require_no_clash(kept_names, long_names(model), reader.name, "Leave it out of --keep.")
        opened.pop_all()

    def parts() -> "Iterator[Explained]":
        with reader:
            yield from explain_file(reader, model, kept, row, outputs, method, fitted.workers)

    return long_names(model) + kept_names, parts()


def are_few(parts: "Sequence[Explained]") -> bool:
    return sum(len(part.rows) for part in parts) <= MOST_WATERFALLS


def explanation_blocks(fitted: "FittedModel", parts: "Sequence[Explained]") -> "list[Block]":
    from forestcli.view.pages.contributions import waterfalls

    if not are_few(parts):
        return list(explanation_tables(fitted, parts))
    model, blocks = fitted.model, []
    for part in parts:
        blocks += waterfalls(model, part, model.predict(part.values, fitted.workers))
    return blocks


def explanation_tables(fitted: "FittedModel", parts: "Iterable[Explained]") -> "Iterator[Block]":
    from forestcli.view.pages.contributions import reasons_tables

    model = fitted.model
    return reasons_tables(model, ((p, model.predict(p.values, fitted.workers)) for p in parts))
