"""An imported model of 500 trees against its own library, inside Python."""

import json
import shlex

import polars as pl
from imports_peer import AVERAGED, EXPLAINED, POINTS, PREDICTED, seconds
from measure import HERE, once, print_table
from tables import friedman_file

import forestcli
from forestcli.library.session import Session

_FILES = {"xgboost": "ubj", "lightgbm": "txt", "sklearn": "joblib"}


def _rows(library, train, test):
    peer = f"peers/bin/python {shlex.quote(str(HERE / 'imports_peer.py'))}"
    version, times = json.loads(
        once(f"{peer} {library} {train} {test} {Session().workers.jobs}").out
    )
    model = forestcli.import_model(f"{library}.model.{_FILES[library]}", train, "y")
    new, few = pl.read_csv(test).drop("y"), pl.read_csv(train).head(AVERAGED)
    jobs = {
        "predict": (PREDICTED, lambda: model.predict(new)),
        "SHAP": (EXPLAINED, lambda: model.explain(new.head(EXPLAINED), method="shap")),
        "dependence": (
            AVERAGED,
            lambda: model.pdp(*model.features, data=few, points=POINTS, sample="all"),
        ),
    }
    for name, theirs in times.items():
        rows, job = jobs[name]
        ours = seconds(job)
        ratios = [f"{their / our:.1f}x" for their, our in zip(theirs, ours, strict=True)]
        yield (
            f"{library} {version}",
            name,
            f"{rows:,}",
            f"{theirs[0]:.2f}",
            f"{ours[0]:.2f}",
            *ratios,
        )


def imports(names):
    train, test = friedman_file(20_000), friedman_file(PREDICTED, 2)
    libraries = [library for library in _FILES if library in names] or _FILES
    print_table(
        "Imported models: 500 trees on 20 features",
        ["Library", "Job", "Rows", "Its seconds", "Ours", "Faster by", "In CPU time"],
        (row for library in libraries for row in _rows(library, train, test)),
    )
