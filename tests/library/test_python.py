"""What only Python's callers meet: types, pickles, threads, wrong arguments, and the manual."""

import inspect
import io
import json
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor
from support import CHURN, ROOT

import forestcli
from forestcli.library.fit import Fitting
from forestcli.library.predict import Scoring

FRAME = pl.read_csv(CHURN)[:200]


@pytest.fixture
def model():
    return forestcli.load(forestcli.fit(FRAME, "churned", trees=5).save("m").label)


def test_the_manuals_examples_run():
    Path("sample_data").symlink_to(ROOT / "sample_data")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)

    def post(value):
        body, statuses = json.dumps(value).encode(), []
        environ = {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        (answer,) = names["app"](environ, lambda status, headers: statuses.append(status))
        return statuses[0], json.loads(answer)

    expected = names["scores"].select("prediction", "prob_no", "prob_yes").row(0, named=True)
    assert post(FRAME.row(0, named=True)) == ("200 OK", expected)
    for wrong in ({"plan": "pro"}, str(CHURN), 5, None):
        assert post(wrong)[0] == "400 Bad Request"


def test_every_kind_of_input_gives_the_same_predictions(model):
    rows, theirs = FRAME[:3], pd.read_csv(CHURN, parse_dates=["signed_up"])[:3]
    expected = model.predict(CHURN, proba=True)[:3]
    for data in (rows, rows.lazy(), rows.to_dicts(), rows.to_dict(as_series=False), theirs):
        assert model.predict(data, proba=True).equals(expected)
    for row in (rows.row(0, named=True), theirs.iloc[0], theirs.iloc[0].to_dict()):
        assert model.predict(row, proba=True).equals(expected[:1])


@pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")
def test_frames_have_steady_types(model):
    assert model.show().to_polars()["value"].dtype == pl.Float64
    assert model.pdp("logins").to_polars()["value"].dtype == pl.Float64
    assert model.pdp("logins", "plan").to_polars()["value"].dtype == pl.String
    rows = FRAME[:2].with_columns(
        code=pl.Series(["007", None]), blank=pl.lit(None, pl.String), logins=None
    )
    why = model.explain(rows, keep=["code", "blank"]).to_polars()
    assert why.select("value", "code", "blank").dtypes == [pl.String] * 3
    assert why.filter(feature="logins").select("value", "code").rows() == [
        (None, "007"),
        (None, None),
    ]


@pytest.mark.filterwarnings("ignore::forestcli.ForestWarning")
def test_models_and_results_pickle(model):
    row = FRAME.row(0, named=True)
    expected, pickled = model.predict(row, proba=True), pickle.dumps(model)
    forestcli.models().rm("m")
    copy = pickle.loads(pickled)
    assert copy.predict(row, proba=True).equals(expected)
    assert copy.importance().to_csv() == model.importance().to_csv()
    for result in (model.evaluate(FRAME, plot=True), model.show(tree=1), model.pdp("logins")):
        copy = pickle.loads(pickle.dumps(result))
        assert (str(copy), copy.to_json()) == (str(result), result.to_json())


def test_threads_share_a_loaded_model(model):
    def work(shared, i):
        return (
            shared.pdp("logins").to_csv(),
            shared.predict(FRAME.row(i, named=True), proba=True, reasons=2).rows(),
            shared.explain(FRAME[i : i + 2], method="shap").to_csv(),
            str(shared.importance()),
        )

    fresh = forestcli.load("m")
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(work, [fresh] * 8, range(8)))
    assert found == [work(model, i) for i in range(8)]


def test_a_warning_names_keywords_and_points_at_the_caller(model):
    with pytest.warns(forestcli.ForestWarning) as caught:
        model.evaluate(FRAME)
        model.predict(FRAME.with_columns(pl.col("monthly_fee") * 100))
    assert len(caught) >= 2 and {warning.filename for warning in caught} == {__file__}
    assert "`holdout`" in str(caught[0].message)


def test_no_argument_of_a_wrong_type_gets_through(model):
    models = forestcli.models()
    Path("f").write_bytes(pickle.dumps(DecisionTreeRegressor().fit([[1], [2]], [1, 2])))
    calls = [
        (forestcli.fit, {"data": FRAME, "target": "churned"}, Fitting.__annotations__),
        (model.predict, {"data": FRAME}, Scoring.__annotations__),
        (forestcli.load, {"model": "m"}, ()),
        (forestcli.import_model, {"file": "f", "data": FRAME, "target": "churned"}, ()),
        (model.save, {"name": "m"}, ()),
        (model.predict_to, {"output": "o.csv", "data": FRAME}, ()),
        (model.explain, {"data": FRAME}, ()),
        (model.export, {"to": "sql"}, ()),
        (models.tag, {"model": "m", "tag": "prod"}, ()),
        (models.rm, {"model": "m"}, ()),
    ]
    plain = "show printcp prune importance pdp interact rules evaluate report"
    calls += [(getattr(model, name), {}, ()) for name in plain.split()]
    for function, given, more in calls:
        parameters = inspect.signature(function).parameters.values()
        own = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        for name in [*own, *more]:
            for wrong in (object(), np.zeros((2, 2))):
                with pytest.raises(forestcli.UsageError) as raised:
                    function(**given | {name: wrong})
                assert "--" not in str(raised.value)


def test_wrong_arguments_are_named(model):
    for call, words in [
        (lambda: model.predict(FRAME, strict="false"), "`strict` cannot be 'false'"),
        (lambda: model.predict(FRAME, probas=True), "'proba'"),
        (lambda: model.interact(["a"]), "`feature` cannot be"),
        (lambda: forestcli.load(None), "`model` cannot be None"),
    ]:
        with pytest.raises(forestcli.UsageError, match=words):
            call()


@pytest.mark.parametrize(("name", "cell"), [("V7", "?"), ("width", "Unspecified"), ("a b", "?")])
def test_a_remedy_can_be_pasted_into_the_call(name, cell):
    rows = {name: [*map(str, range(60)), cell], "y": [i % 7 for i in range(61)]}
    with pytest.raises(forestcli.InputError) as raised:
        forestcli.fit(rows, "y", trees=2)
    remedies = dict(re.findall(r"(\w+)='([^']*)'", str(raised.value)))
    assert remedies == {"categorical": name, "na": f"{name}={cell}"}
    assert forestcli.fit(rows, "y", trees=2, na=remedies["na"]).features == [name]
