"""A file depends on the table in model/format.py, and on no name in the code."""

import dataclasses
import json

import joblib
import pytest
from support import AIR

import forestcli
from forestcli.model import format

NEVER_STORED = {"oob": {"scores"}, "rows": {"times"}, "cp table": {"rounds"}}


@pytest.mark.parametrize("record", format.RECORDS)
def test_every_field_is_stored(record):
    fields = {field.name for field in dataclasses.fields(format.RECORDS[record][0])}
    fields -= NEVER_STORED.get(record, set())
    assert sorted(format.ATTRIBUTES[record].values()) == sorted(fields)


def renamed(value, kinds):
    """The same value, made of classes and attributes with other names."""
    if type(value) in kinds:
        kind, attributes = kinds[type(value)]
        return kind(*(renamed(getattr(value, name), kinds) for name in attributes))
    if isinstance(value, list | tuple):
        return [renamed(item, kinds) for item in value]
    return value


@pytest.mark.parametrize("kind", ["forest", "tree"])
def test_renaming_classes_and_attributes_changes_no_file(monkeypatch, store, kind):
    fitted = forestcli.fit(AIR, "Ozone", model=kind, max_depth=2).save("m")
    path = store.resolve("m").path
    stored = joblib.load(path)
    kinds, names, attributes = {}, {}, {}
    for number, (record, (old, _)) in enumerate(format.RECORDS.items()):
        attributes[record] = {key: f"a{i}" for i, key in enumerate(format.ATTRIBUTES[record])}
        new = dataclasses.make_dataclass(f"C{number}", attributes[record].values())
        kinds[old], names[new] = (new, list(format.ATTRIBUTES[record].values())), record
    monkeypatch.setattr(format, "_NAMES", names)
    monkeypatch.setattr(format, "ATTRIBUTES", attributes)
    arrays = {}
    value = format.encode(renamed(fitted.model, kinds), arrays, "value")
    assert json.dumps(value) == json.dumps(json.loads(stored["header"])["value"])
    assert {key: array.tobytes() for key, array in arrays.items()} == {
        key: array.tobytes() for key, array in stored["arrays"].items()
    }
