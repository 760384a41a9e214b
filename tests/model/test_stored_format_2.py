"""Models stored in format 2 must open, whole, in every later version. See tests/stored/README.md.

Each is compared with what it gave when it was stored, and never with a new fit.
"""

import csv
import dataclasses
import json
from pathlib import Path

import joblib
import numpy as np
import pytest

import forestcli
from forestcli.model.file import read_file
from forestcli.model.format import ATTRIBUTES, RECORDS

STORED = Path(__file__).parent.parent / "stored" / "format-2"
NAMES = sorted(path.name.partition(".")[0] for path in STORED.glob("*.expected.json"))

pytestmark = pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")


def leaves(part, path=""):
    """Nested dicts and lists, as pairs of a path and a value."""
    if isinstance(part, dict | list):
        for key, item in part.items() if isinstance(part, dict) else enumerate(part):
            yield from leaves(item, f"{path}/{key}")
    else:
        yield path, part


def figures(fitted, rows):
    """Numbers that depend on the stored records alone. Words may change, so they are left out."""
    found = {
        "show": fitted.show().to_dict(),
        "explain": list(fitted.explain(rows, row=1).table["contribution"]),
    }
    if training := fitted.kept_training():
        data = training.data
        parts = {"values": data.values, "targets": data.targets, "weights": data.row_weights}
        found["sums"] = {name: np.nansum(part) for name, part in parts.items()}
        found["units"] = data.n_units
        if fitted.model.oob:
            found["oob"] = fitted.predict(oob=True, proba=bool(fitted.classes)).head(5).to_dicts()
        if training.holdout:
            found["holdout"] = fitted.evaluate().to_dict()
    return {path: x for path, x in leaves(found) if isinstance(x, int | float)}


def typed(rows, number):
    return [{head: c if c.isalpha() else number(c) for head, c in row.items()} for row in rows]


def contents(path):
    """What a file holds, read without forestcli."""
    stored = joblib.load(path)
    arrays = {name: (a.dtype, a.shape, a.tobytes()) for name, a in stored["arrays"].items()}
    return dict(leaves(json.loads(stored["header"])["value"])) | arrays


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_the_results_that_it_gave_when_stored(cli, name):
    path = STORED / f"{name}.joblib"
    expected = json.loads((STORED / f"{name}.expected.json").read_text())
    rows = STORED / expected["rows"]
    written = csv.DictReader((STORED / f"{name}.expected.csv").read_text().splitlines())
    predicted = cli("predict", path, rows, "--bare", expected["options"]).rows
    assert typed(predicted, float) == typed(written, lambda c: pytest.approx(float(c), rel=1e-12))

    found = figures(forestcli.load(path), rows)
    assert {key: found[key] for key in expected["figures"]} == pytest.approx(
        expected["figures"], rel=1e-9
    )


@pytest.mark.parametrize("name", NAMES)
def test_saving_it_again_loses_nothing(store, name):
    forestcli.load(STORED / f"{name}.joblib").save("again")
    for old in STORED.glob(f"{name}.*joblib"):
        new = store.folder / "again" / old.name.replace(name, "1", 1)
        assert contents(old).items() <= contents(new).items()


def records_in(value):
    if isinstance(value, tuple):
        for item in value:
            yield from records_in(item)
    elif dataclasses.is_dataclass(value):
        yield value
        for field in dataclasses.fields(value):
            yield from records_in(getattr(value, field.name))


def is_set(record, field):
    value = getattr(record, field.name)
    if isinstance(value, np.ndarray):
        return value.any()
    return value != field.default


def test_every_record_and_key_is_in_some_stored_model():
    """With a value other than its default. A key that several records inherit counts once."""
    records = [r for path in STORED.glob("*.joblib") for r in records_in(read_file(path).value)]
    assert {type(record) for record in records} == {kind for kind, _ in RECORDS.values()}
    used = {f for record in records for f in dataclasses.fields(record) if is_set(record, f)}
    unused = [
        f"{name}: {key}"
        for name, (kind, _) in RECORDS.items()
        for key, attribute in ATTRIBUTES[name].items()
        if kind.__dataclass_fields__[attribute] not in used
    ]
    assert not unused, f"Add a stored model with {unused}"
