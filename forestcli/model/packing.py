"""Flatten models to plain arrays and JSON, and back. docs/model-format.md describes the result.

Field names are part of the format: renaming one needs a new format number and a migration.
"""

import dataclasses
from typing import Any

import numpy as np

from forestcli.arrays import Array
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema
from forestcli.model.intervals import Intervals
from forestcli.model.model import Model, Training
from forestcli.model.profile import Profile
from forestcli.model.records import CartDetail, CpTable, OobReport, Origin
from forestcli.model.rule_list import RuleList
from forestcli.model.settings import ForestSettings, TreeSettings
from forestcli.model.trees import Trees

_PARTS = {
    part.__name__: part
    for part in (
        *(Model, Trees, RuleList, Origin, Profile, OobReport, CartDetail, CpTable, Intervals),
        *(ForestSettings, TreeSettings, Training, Dataset),
    )
}


def pack(value: Any, arrays: dict[str, Array], path: str) -> Any:
    """value as JSON, with its arrays moved to arrays under their paths."""
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return {"array": path}
    if isinstance(value, Schema):
        return {"schema": value.to_json()}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        fields = {name: pack(getattr(value, name), arrays, f"{path}.{name}") for name in names}
        return {"part": type(value).__name__, "fields": fields}
    return value.item() if isinstance(value, np.generic) else value


def unpack(packed: Any, arrays: dict[str, Array]) -> Any:
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        array = np.asarray(arrays[packed["array"]])
        if array.dtype.kind not in "fiu" or not (array.dtype.isnative and array.flags.c_contiguous):
            raise ValueError(f"{packed['array']} is not a plain array")
        return array
    if "schema" in packed:
        return Schema.from_json(packed["schema"])
    return _PARTS[packed["part"]](
        **{name: unpack(value, arrays) for name, value in packed["fields"].items()}
    )
