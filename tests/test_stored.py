"""Models stored in format 1 must open, whole, in every later version. Never rewrite tests/stored.

They were fitted to synthetic rows: part of churn.csv, with a many-level column and weights added.
"""

Never rewrite tests/stored.
"""

import csv
from pathlib import Path

import pytest

STORED = Path(__file__).parent / "stored" / "format-1"
OPTIONS = {"forest": "--interval 0.8", "classes": "--proba", "tree": "--proba", "rules": "--proba"}


def as_values(rows):
    return [cell if cell.isalpha() else float(cell) for row in rows for cell in row.values()]


@pytest.mark.parametrize("name", OPTIONS)
def test_a_format_1_model_still_gives_its_predictions(cli, name):
    model = STORED / f"{name}.joblib"
    expected = csv.DictReader((STORED / f"{name}.expected.csv").read_text().splitlines())
    found = cli("predict", model, STORED / "rows.csv", "--bare", OPTIONS[name]).rows
    assert as_values(found) == pytest.approx(as_values(expected), rel=1e-12)
    for command in ["show", "pdp"] + ["summary", "importance", "printcp"] * (name != "rules"):
        assert cli(command, model, "--format csv").rows
