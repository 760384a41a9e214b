from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataPath,
    Keep,
    ModelName,
    Plotting,
    Reading,
    counting_numbers,
)
from forestcli.errors import UsageError

if TYPE_CHECKING:
    from forestcli.explain.batches import Explained

_MOST_WATERFALLS = 6


def run(
    model: ModelName,
    data: DataPath,
    reading: Reading,
    output: Plotting,
    session: Common,
    method: Annotated[
        Literal["path", "shap"],
        Option(help="Credit each step of a row's path, or share credit by SHAP."),
    ] = "path",
    row: Annotated[
        list[str] | None, Option(metavar="N,N", help="Only these data rows, counted from 1.")
    ] = None,
    keep: Keep = None,
    class_name: ClassOption = None,
) -> None:
    """Say why each row got its prediction: a baseline, plus a contribution from each feature.

    Example: forestcli explain ozone sample_data/airquality.csv --row 30 --method shap
    """
    from forestcli.cli.destination import destination
    from forestcli.data.reader import Reader
    from forestcli.explain.batches import explain_file
    from forestcli.score.batch import kept_positions, require_no_clash
    from forestcli.view.page import Page
    from forestcli.view.pages.contributions import (
        long_columns,
        long_names,
        reasons_table,
        waterfalls,
    )
    from forestcli.view.stream import write_table

    numbers = counting_numbers(row, "--row takes row numbers from 1, such as 1,5.")
    fitted, workers = session.store.load(model).model, session.workers
    with Reader(data, reading, fitted.schema.names) as reader:
        kept = kept_positions(reader, keep or ())
        kept_names = [reader.names[position] for position in kept]
        require_no_clash(kept_names, long_names(fitted), reader.name, "Leave it out of --keep.")
        parts = explain_file(
            reader, fitted, kept, numbers, fitted.chosen_outputs(class_name), method, workers
        )
        first, few = _first_parts(parts)
        if output.image and not few:
            raise UsageError(
                f"--image draws up to {_MOST_WATERFALLS} rows. Choose them with --row."
            )
        if few and (output.image or output.form == "text"):
            blocks = [
                block
                for part in first
                for block in waterfalls(fitted, part, fitted.predict(part.values, workers))
            ]
            output.draw(Page(blocks, {}), session.talk)
        if output.form != "text":
            columns = (long_columns(fitted, part) for part in chain(first, parts))
            with destination(None) as file:
                write_table(long_names(fitted) + kept_names, columns, [], output.form, file)
        elif not few:
            for part in chain(first, parts):
                session.talk.stop_progress()
                output.draw(
                    Page([reasons_table(fitted, part, fitted.predict(part.values, workers))], {}),
                    session.talk,
                )


def _first_parts(parts: Iterator[Explained]) -> tuple[list[Explained], bool]:
    """Enough parts to tell whether the rows are few."""
    first = []
    for part in parts:
        first.append(part)
        if sum(len(each.rows) for each in first) > _MOST_WATERFALLS:
            return first, False
    return first, True
