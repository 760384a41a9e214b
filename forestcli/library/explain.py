"""Why rows got their predictions."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from forestcli.library.options import Names, Reading, checked, read_options
from forestcli.library.result import Result

if TYPE_CHECKING:
    from collections.abc import Iterator

    from forestcli.data.reader import Data
    from forestcli.explain.batches import Explained
    from forestcli.library.fitted import FittedModel
    from forestcli.view.page import Block

MOST_WATERFALLS = 6


@checked
def explain(
    fitted: "FittedModel",
    data: "Data",
    *,
    method: str = "path",
    row: int | Sequence[int] = (),
    keep: Names = (),
    class_: str | None = None,
    **reading: Unpack[Reading],
) -> Result:
    """Each row's prediction, as a baseline plus a contribution from each feature."""
    import polars as pl

    options: dict[str, Any] = {"method": method, "row": row, "keep": keep, "class_": class_}
    names, stream = explained_parts(fitted, data, **options, **reading)
    parts = list(stream)
    pieces = zip(*(part.columns(fitted.model) for part in parts), strict=True)
    columns = [pl.concat(series).to_numpy() for series in pieces] or [[] for _ in names]
    table = dict(zip(names, columns, strict=True))
    return Result(dict(table), partial(explanation_blocks, fitted, parts))


@checked
def explained_parts(
    fitted: "FittedModel",
    data: "Data",
    *,
    method: str = "path",
    row: Sequence[int] = (),
    keep: Sequence[str] = (),
    class_: str | None = None,
    **reading: Unpack[Reading],
) -> "tuple[list[str], Iterator[Explained]]":
    """The same a few rows at a time, with the names of the table's columns."""
    from contextlib import ExitStack

    from forestcli.data.reader import Reader
    from forestcli.explain.batches import explain_file, long_names
    from forestcli.score.batch import kept_positions, require_no_clash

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


def explanation_blocks(
    fitted: "FittedModel", parts: "Sequence[Explained]", as_table: bool = False
) -> "list[Block]":
    from forestcli.view.pages.contributions import reasons_table, waterfalls

    model, blocks = fitted.model, []
    for part in parts:
        prediction = model.predict(part.values, fitted.workers)
        if are_few(parts) and not as_table:
            blocks += waterfalls(model, part, prediction)
        else:
            blocks.append(reasons_table(model, part, prediction))
    return blocks
