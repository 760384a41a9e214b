"""What a command gives: one table, the details beside it, and a layout for people."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from forestcli.errors import UsageError, require_extra
from forestcli.library.options import checked

if TYPE_CHECKING:
    import polars as pl

    from forestcli.arrays import Columns
    from forestcli.view.page import Block


def check_image(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise UsageError(f"The image {path} must end in .png or .svg.")
    require_extra("plot", "matplotlib", "An image")


def _series(column: Any) -> pl.Series:
    """Gaps are nulls. A column that mixes numbers with words is text, spelled as in the CSV."""
    import numpy as np
    import polars as pl

    from forestcli.view.formats import plain

    cells = plain(column)
    kinds = set(map(type, cells)) - {type(None)}
    dtype = column.dtype.kind if isinstance(column, np.ndarray) else ""
    if kinds == {bool} or dtype == "b":
        return pl.Series(cells, dtype=pl.Boolean)
    if kinds == {int} or dtype in ("i", "u"):
        return pl.Series(cells, dtype=pl.Int64)
    if kinds <= {int, float} and (kinds or dtype not in ("O", "U")):
        return pl.Series(cells, dtype=pl.Float64)
    spelled = [str(cell).lower() if isinstance(cell, bool) else cell for cell in cells]
    return pl.Series([None if cell is None else str(cell) for cell in spelled], dtype=pl.String)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """It prints as in a terminal, and draws itself in a notebook."""

    table: Columns
    layout: Callable[[], list[Block]]
    details: dict[str, Any] = field(default_factory=dict)  # in JSON only

    @classmethod
    def of_metrics(
        cls, metrics: dict[str, Any], layout: Callable[[], list[Block]], details: dict[str, Any]
    ) -> Self:
        known = {name: value for name, value in metrics.items() if value is not None}
        return cls({"metric": list(known), "value": list(known.values())}, layout, details)

    @cached_property
    def blocks(self) -> list[Block]:
        return self.layout()

    def to_polars(self) -> pl.DataFrame:
        """The table of --format csv."""
        import polars as pl

        return pl.DataFrame({name: _series(column) for name, column in self.table.items()})

    def to_dict(self) -> dict[str, Any]:
        """The document of --format json."""
        from forestcli.view.formats import document

        return document(self.table, self.details)

    def to_csv(self) -> str:
        from forestcli.view.formats import csv_text

        return csv_text(self.table)

    def to_json(self) -> str:
        import json

        return json.dumps(self.to_dict(), allow_nan=False) + "\n"

    @checked
    def save_image(self, path: str | os.PathLike[str]) -> None:
        """The plots, as PNG or SVG."""
        check_image(Path(path))
        from forestcli.view.image import save_image

        save_image(self.blocks, Path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has the finished layout, since the function that makes it holds the model."""
        return Result, (self.table, partial(list, self.blocks), self.details)

    def __repr__(self) -> str:
        import shutil

        from forestcli.view.screen import Screen
        from forestcli.view.terminal import draw_blocks

        screen = Screen(width=max(shutil.get_terminal_size().columns, 40))
        return "".join(draw_blocks(self.blocks, screen)).removesuffix("\n")

    def _repr_html_(self) -> str:
        from forestcli.view.html import fragment

        return fragment(self.blocks)
