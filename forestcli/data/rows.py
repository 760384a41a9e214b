"""Encode a few dicts without building a table, where each value has one plain meaning."""

import contextlib
import math
import re
from collections.abc import Callable
from datetime import date

import numpy as np

from forestcli.arrays import Floats
from forestcli.data.calendar import fill_calendar, offset_for_utc
from forestcli.data.cells import SPREADSHEET_ERROR
from forestcli.data.frames import EXACT_INTEGERS, plain_value
from forestcli.data.levels import LevelCoder
from forestcli.data.names import TRUTH_VALUES, tidy
from forestcli.data.numbers import NumberReader
from forestcli.data.schema import EPOCH, SECONDS_PER_DAY, Column, Schema
from forestcli.limits import MAX_COLUMNS

_MOST_ROWS = 256  # beyond this, a table's fixed cost is repaid
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,20})?")
_CLOCK = r"([01]\d|2[0-3]):([0-5]\d):([0-5]\d(?:\.\d+)?)"
_ISO_DATE = re.compile(rf"(\d\d\d\d-\d\d-\d\d)(?:[T ]{_CLOCK}(Z|\+00:00)?)?", re.ASCII)
_TIME = re.compile(_CLOCK, re.ASCII)
_ERROR = re.compile(SPREADSHEET_ERROR)

# Takes a value that is no gap, and gives None when in doubt.
_Coder = Callable[[int | float | str], float | None]


class RowEncoder:
    """Holds no state between calls, so threads may share it."""

    def __init__(self, schema: Schema) -> None:
        makers = {"number": _number, "category": _level, "date": _date, "time": _time}
        inputs = [schema.features[i] for i in schema.inputs]
        self._coders = [(c.name, makers[c.kind](c, schema)) for c in inputs]
        self._schema, self._names = schema, frozenset(schema.input_names)

    def encode(self, data: object) -> Floats | None:
        """What Reader and Encoder give with default options, or None if they must decide."""
        rows = [data] if type(data) is dict else data
        if type(rows) is not list or not 0 < len(rows) <= _MOST_ROWS:
            return None
        values: list[float] = []
        for row in rows:
            if type(row) is not dict or not self._has_plain_names(row, len(rows)):
                return None
            for name, coder in self._coders:
                value = plain_value(row[name])
                if value is None:
                    values.append(math.nan)
                elif type(value) in (float, str, int) and (code := coder(value)) is not None:
                    values.append(code)
                else:
                    return None
        inputs = np.array(values, float).reshape(len(rows), -1)
        if not self._schema.sources:
            return inputs
        table = np.empty((len(rows), len(self._schema.features)))
        table[:, self._schema.inputs] = inputs
        fill_calendar(self._schema, table)
        return table

    def _has_plain_names(self, row: dict[object, object], n_rows: int) -> bool:
        """Every feature by its exact name, and no other key that could be taken for one."""
        others = row.keys() - self._names
        return (
            len(row) - len(others) == len(self._names)
            and len(self._names) + len(others) * n_rows <= MAX_COLUMNS
            and all(type(key) is str and tidy(key) not in self._names for key in others)
        )


def _left_to_reader(column: Column, schema: Schema) -> _Coder:
    return lambda value: None


def _number(column: Column, schema: Schema) -> _Coder:
    if column.unit == "%":
        return _left_to_reader(column, schema)
    markers, marked = schema.markers(column.name), set()
    for marker in markers:
        with contextlib.suppress(ValueError):
            marked.add(float(marker))
    reads_text = NumberReader.of(None, ",", schema).trusts_plain_reading

    def code(value: int | float | str) -> float | None:
        if isinstance(value, str):
            if not reads_text or value in markers:
                return None
            if column.is_flag:
                value = TRUTH_VALUES.get(value.lower(), value)
            if not _NUMBER.fullmatch(value):
                return None
            value = float(value)
        return float(value) if abs(value) < EXACT_INTEGERS and value not in marked else None

    return code


def _level(column: Column, schema: Schema) -> _Coder:
    coder, markers = LevelCoder(column), schema.markers(column.name)

    def code(value: int | float | str) -> float | None:
        if not isinstance(value, str):
            if not abs(value) < 10**15 or value % 1 or str(value) == "-0.0":
                return None
            # Its neighbours in the column decide which way a whole number is spelled.
            found = code(str(int(value)))
            return found if found == code(f"{int(value)}.0") else None
        if value.strip() in markers or _ERROR.match(value):
            return None
        found = coder.code(value)
        return None if found == len(column.levels) else found  # the reader reports unseen levels

    return code


def _seconds(hour: str, minute: str, second: str) -> float:
    return (int(hour) * 60 + int(minute)) * 60 + float(second)


def _time(column: Column, schema: Schema) -> _Coder:
    markers = schema.markers(column.name)

    def code(value: int | float | str) -> float | None:
        if isinstance(value, str) and value not in markers and (found := _TIME.fullmatch(value)):
            return _seconds(*found.groups()) / 3600
        return None

    return code


def _date(column: Column, schema: Schema) -> _Coder:
    if schema.date_format:
        return _left_to_reader(column, schema)
    markers = schema.markers(column.name)
    clocks = [part.offsets for part in schema.features if part.source == column.name]
    takes_utc = all(offset_for_utc(offsets) == 0 for offsets in clocks)

    def code(value: int | float | str) -> float | None:
        if not isinstance(value, str) or value in markers:
            return None
        if not (found := _ISO_DATE.fullmatch(value)):
            return None
        day, hour, minute, second, zone = found.groups()
        try:
            days = (date.fromisoformat(day) - EPOCH.date()).days
        except ValueError:
            return None
        if hour is None:
            return days
        if (column.clock == "zoned" and not zone) or (zone and not takes_utc):
            return None
        return (days * SECONDS_PER_DAY + _seconds(hour, minute, second)) / SECONDS_PER_DAY

    return code
