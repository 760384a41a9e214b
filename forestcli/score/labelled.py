"""The rows that a model is judged on: their true values, and whatever else their tables hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.decode import decoded, decoded_text
from forestcli.data.held import HeldReader, HeldRows
from forestcli.data.names import NameIndex
from forestcli.data.options import ReadOptions
from forestcli.data.schema import Column, Schema
from forestcli.errors import UsageError
from forestcli.phrases import quoted, suggestion


@dataclass(frozen=True, eq=False)
class Labelled:
    schema: Schema  # of data's values
    data: Dataset
    files: Sequence[HeldRows] = ()  # the same rows as they were read; none for stored rows

    def table(self) -> HeldRows:
        """That of the features. Stored rows are written out again."""
        if self.files:
            return self.files[0]
        columns = {column.name: decoded(column, values) for column, values in _stored(self)}
        reader = HeldReader(pl.DataFrame(columns), ReadOptions())
        reader.name, reader.subject = "the stored rows", "The table of stored rows"
        return HeldRows(reader, self.schema, np.arange(len(self.data)))

    def _file_with(self, name: str) -> HeldRows | None:
        return next((file for file in self.files if file.has(name)), None)

    def _encoded(self, name: str) -> tuple[Column, Floats] | None:
        found = NameIndex(self.schema.names).find(name)
        if len(found) == 1:
            return self.schema.features[found[0]], self.data.values[:, found[0]]
        return None

    def has(self, name: str) -> bool:
        return bool(self._file_with(name) or self._encoded(name))

    def column(self, name: str) -> tuple[Column, Floats]:
        """Any column of the files, or any feature. A file's dates are on their own clocks."""
        column, values = self._column(name)
        if column.kind == "date" and (file := self._file_with(name)):
            values = file.as_written(name, values)
        return column, values

    def _column(self, name: str) -> tuple[Column, Floats]:
        file, encoded = self._file_with(name), self._encoded(name)
        if encoded:
            column, values = encoded
            if file and column.levels and (values == len(column.levels)).any():
                return file.labels(name)  # which names the levels that training never saw
            return encoded
        if file:
            return file.column(name)
        if NameIndex([self.schema.target.name]).find(name):
            return self.schema.target, self.data.as_counts().targets
        known = [*self.schema.names, *(n for file in self.files for n in file.reader.names)]
        hint = suggestion(name, dict.fromkeys(known))
        if not self.files:
            raise UsageError(f"{quoted(name)} is not stored with the model; give DATA. {hint}")
        raise UsageError(f"The rows have no column {quoted(name)}. {hint}")

    def grouped_by(self, name: str) -> "Labelled | None":
        """None if no file has the column. A row without a value is a unit of its own."""
        if (file := self._file_with(name)) is None:
            return None
        cells = file.text(name)
        codes = cells.hash().to_numpy().view(np.int64)
        groups = np.where(cells.is_null().to_numpy(), np.arange(len(codes)), codes)
        return replace(self, data=replace(self.data, groups=groups))

    def input_cells(self, rows: Ints, taken: Sequence[str]) -> dict[str, list[str | None]]:
        """The first table's columns, and those that only the others have, under free names."""
        tables = [file.take(rows).cells() for file in self.files]
        if not tables:
            stored = _stored(replace(self, data=self.data.take(rows)))
            tables = [[(c.name, decoded_text(c, values).to_list()) for c, values in stored]]
        columns: dict[str, list[str | None]] = {}
        for table in tables:
            earlier = set(columns)
            for name, cells in table:
                if name in earlier or (earlier and name in taken):
                    continue
                while name in columns or name.casefold() in taken:
                    name = f"input_{name}"
                columns[name] = cells
        return columns


def _stored(rows: Labelled) -> list[tuple[Column, Floats]]:
    """The columns of the training file that a model keeps."""
    schema, data = rows.schema, rows.data.as_counts()
    columns = [(schema.features[i], data.values[:, i]) for i in schema.inputs]
    if schema.exposure:
        columns.append((schema.exposure, data.row_exposures))
    return [*columns, (schema.target, data.targets)]
