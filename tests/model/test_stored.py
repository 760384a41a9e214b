"""Models stored in format 1 must open, whole, in every later version. Never rewrite tests/stored.

They were fitted to synthetic rows: part of churn.csv, with a many-level column and weights added.
levels holds its level lists as bits.
"""

import csv
from pathlib import Path

import pytest

STORED = Path(__file__).parent.parent / "stored" / "format-1"
OPTIONS = {
    "forest": "--interval 0.8",
    "classes": "--proba",
    "tree": "--proba",
    "rules": "--proba",
    "levels": "--proba",
}


def approximately(cell):
    return cell if cell.isalpha() else pytest.approx(float(cell), rel=1e-12)


@pytest.mark.parametrize("name", OPTIONS)
def test_a_format_1_model_still_gives_its_predictions(cli, name):
    model = STORED / f"{name}.joblib"
    expected = csv.DictReader((STORED / f"{name}.expected.csv").read_text().splitlines())
    found = cli("predict", model, STORED / "rows.csv", "--bare", OPTIONS[name]).rows
    for row, wanted in zip(found, expected, strict=True):
        cells = {head: cell if cell.isalpha() else float(cell) for head, cell in row.items()}
        assert cells == {head: approximately(cell) for head, cell in wanted.items()}
    for command in ["show", "pdp"] + ["summary", "importance", "printcp"] * (name != "rules"):
        assert cli(command, model, "--format csv").rows
