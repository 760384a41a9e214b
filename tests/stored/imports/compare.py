"""Compare imports with the answers that make.py recorded: python compare.py NAME.zip ..."""

import json
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

import forestcli
from forestcli.explain.contributions import shap_values
from forestcli.threads import Workers


def cases_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return json.loads(opened.read("cases.json"))["cases"]


def imported(folder, file, case):
    train = folder / f"{case['rows']}-train.csv"
    features = pl.read_csv(train, n_rows=0).columns[:-4] if file.startswith("tree-") else ()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", forestcli.ForestWarning)
        return forestcli.import_model(folder / file, train, case["target"], features=features)


def differences(folder, file, case):
    """The largest in the scores and in any SHAP values, as shares of the largest of theirs."""
    fitted = imported(folder, file, case)
    values = fitted.rows(folder / f"{case['rows']}-new.csv", {}).values
    theirs = np.load(folder / f"{file}.scores.npy")
    ours = fitted.model.predict(values, Workers()).scores[:, -theirs.shape[1] :]
    found = {"scores": np.abs(ours - theirs).max() / np.abs(theirs).max()}
    if (folder / f"{file}.shap.npy").exists():
        theirs = np.load(folder / f"{file}.shap.npy")
        outputs = range(fitted.model.task.n_outputs)[-theirs.shape[1] :]
        ours = np.roll(
            shap_values(fitted.model.predictor.additive, values[::8].copy(), outputs), -1, 2
        )
        found["shap"] = np.abs(ours - theirs).max() / np.abs(theirs).max()
    return found


if __name__ == "__main__":
    for archive in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(archive) as opened:
            opened.extractall(folder)
            for file, case in cases_in(archive).items():
                try:
                    found = differences(Path(folder), file, case)
                    print(archive, file, *(f"{name} {gap:.0e}" for name, gap in found.items()))
                except forestcli.ForestError as error:
                    print(archive, file, error)
