"""Models stored in format 1 must open, whole, in every later version. Never rewrite tests/stored.

They were fitted to synthetic rows: part of churn.csv, with a many-level column and weights added.
levels holds its level lists as bits.
"""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import forestcli

STORED = Path(__file__).parent.parent / "stored" / "format-1"
OPTIONS = {
    "forest": "--interval 0.8",
    "classes": "--proba",
    "tree": "--proba",
    "rules": "--proba",
    "levels": "--proba",
}


# What version 0.1.0 reads from the same files. OOB: the rows, the loss and the AUC.
OOB = {
    "forest": (127, 128.0324085834584, None),
    "classes": (127, 0.7559055118110236, None),
    "levels": (257, 0.12840466926070038, 0.6317016317016317),
}
# The count of training rows; the sums of their values, targets, numbers and weights; in-bag bits.
ROWS = {
    "forest": (150, 2992483.0, 3228.89, 11325, 178.5, 370),
    "classes": (150, 2992398.0, 85.0, 11325, 150.0, 370),
    "tree": (150, 2990928.89, 12.0, 11325, 150.0, 0),
    "rules": (150, 2990928.89, 12.0, 11325, 150.0, 0),
    "levels": (300, 5991951.62, 31.0, 45150, 300.0, 758),
}
FIRST_OOB_PREDICTIONS = {
    "forest": ["37.955", "56.59", "22.912615012106535"],
    "classes": ["pro", "plus", "plus"],
}


def approximately(cell):
    return cell if cell.isalpha() else pytest.approx(float(cell), rel=1e-12)


def exactly(cell):
    return cell if cell.isalpha() else float(cell)


def assert_whole(cli, name, reference):
    expected = csv.DictReader((STORED / f"{name}.expected.csv").read_text().splitlines())
    found = cli("predict", reference, STORED / "rows.csv", "--bare", OPTIONS[name]).rows
    for row, wanted in zip(found, expected, strict=True):
        cells = {head: exactly(cell) for head, cell in row.items()}
        assert cells == {head: approximately(cell) for head, cell in wanted.items()}
    fitted = forestcli.load(reference)
    oob, training = fitted.model.oob, fitted.training()
    assert (oob and (oob.rows, oob.loss, oob.auc)) == OOB.get(name)
    data = training.data
    sums = [np.nansum(part) for part in (data.values, data.targets, data.rows, data.row_weights)]
    in_bag = 0 if training.bags is None else np.unpackbits(training.bags).sum()
    assert (len(data), *sums, in_bag) == pytest.approx(ROWS[name], rel=1e-12)
    if first := FIRST_OOB_PREDICTIONS.get(name):
        found = cli("predict", reference, "--oob").rows[:3]
        assert [exactly(row["prediction"]) for row in found] == list(map(approximately, first))


@pytest.mark.parametrize("name", OPTIONS)
def test_format_1_opens_whole_and_stays_whole_in_format_2(cli, store, name):
    folder = store.folder / "old"
    folder.mkdir(parents=True)
    for suffix in (".joblib", ".data.joblib"):
        shutil.copy(STORED / f"{name}{suffix}", folder / f"1{suffix}")
    (folder / "prod.tag").write_text("1\n")
    assert_whole(cli, name, "old@prod")

    assert forestcli.load("old@prod").save("old").label == "old@2"
    assert b'"format": 2' in (folder / "2.joblib").read_bytes()
    assert_whole(cli, name, "old@2")
    assert [row["tags"] for row in cli("models list --format csv").rows] == ["prod", ""]
    commands = ["show", "pdp"]
    if name != "rules":
        commands += ["summary", "importance", "printcp"]
    for command in commands:
        assert cli(command, "old@1 --format csv").rows == cli(command, "old@2 --format csv").rows
