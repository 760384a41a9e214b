import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_wine
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from support import (
    AIR,
    CHURN,
    IRIS,
    REFERENCE,
    WORKERS,
    assert_in_band,
    forest,
    mixed,
    reference,
    rows_of,
    selection,
    write,
)

from forestcli.learn.oob import Tally

BANDS = reference("forest/bands.json")


def test_airquality_falls_inside_the_bands_of_randomforest():
    rows, bands = rows_of(AIR, "Ozone", omit=True), BANDS["airquality"]
    models = [forest(rows, mtry=2, seed=seed)[0] for seed in range(5)]
    assert_in_band([m.oob.loss for m in models], bands["oob_mse"])
    assert_in_band(
        [100 * (1 - m.oob.loss / m.origin.baseline_loss) for m in models],
        bands["pct_var_explained"],
    )
    for trees, band in bands["oob_mse_by_trees"].items():
        assert_in_band([m.oob.curve[int(trees) - 1, 0] for m in models], band)
    for row in (0, 1):
        found = [m.predict(rows.data.values, WORKERS).scores[row, 0] for m in models]
        assert_in_band(found, bands["prediction"][f"row_{row + 1}"])
    assert np.mean([(m.trees.sizes + 1) / 2 for m in models]) == pytest.approx(
        bands["leaves_per_tree"]["mean"], rel=0.02
    )


def test_iris_falls_inside_the_bands_of_randomforest():
    rows, bands = rows_of(IRIS, "Species"), BANDS["iris"]
    models = [forest(rows, seed=seed)[0] for seed in range(5)]
    assert_in_band([m.oob.loss for m in models], bands["oob_error"])
    for k, name in enumerate(rows.schema.classes):
        assert_in_band([m.oob.curve[-1, k + 1] for m in models], bands["oob_class_error"][name])
    assert np.mean([(m.trees.sizes + 1) / 2 for m in models]) == pytest.approx(
        bands["leaves_per_tree"]["mean"], rel=0.02
    )


@pytest.mark.parametrize("n_classes", [0, 3])
def test_oob_figures_follow_their_definition(n_classes):
    rows = mixed(1, n_classes=n_classes, weighted=True)
    model, training = forest(rows, trees=12, min_node_size=6)
    data, trees = rows.data, model.trees
    each = np.array([trees.tree(t).sums(data.values, WORKERS) for t in range(12)])
    out = ~np.unpackbits(training.bags, axis=1, bitorder="little")[:, : len(data)].astype(bool)
    for t in range(1, 13):
        voters = out[:t].sum(axis=0)
        seen = voters > 0
        scores = (each[:t] * out[:t, :, None]).sum(axis=0)[seen] / voters[seen, None]
        loss = np.average(
            model.task.losses(model.task.decide(scores).answers, data.targets[seen]),
            weights=data.weights[seen],
        )
        assert model.oob.curve[t - 1, 0] == pytest.approx(loss)
    assert model.oob.loss == pytest.approx(loss)
    np.testing.assert_allclose(Tally.of(model, training, WORKERS).scores()[seen], scores)


def test_loss_matches_scikit_learn_on_real_data():
    sets = [
        load(return_X_y=True)
        for load in (load_diabetes, load_breast_cancer, load_wine, load_digits)
    ]
    for name in ("vehicle", "sonar", "ionosphere"):
        data = rows_of(REFERENCE / "forest/data" / f"{name}.csv", "Class").data
        sets.append((data.values, data.labels))
    ratios = []
    for x, y in sets:
        n_classes = 0 if y.dtype.kind == "f" else y.max() + 1
        truth = np.eye(n_classes)[y] if n_classes else y[:, None]
        losses = np.zeros(2)
        for fold in range(4):
            test = np.arange(len(y)) % 4 == fold
            model, _ = forest(
                selection(x[~test], y[~test], n_classes=n_classes), trees=120, seed=fold
            )
            settings = {
                "n_estimators": 120,
                "max_features": model.predictor.settings.mtry,
                "random_state": fold,
            }
            if n_classes:
                theirs = (
                    RandomForestClassifier(**settings)
                    .fit(x[~test], y[~test])
                    .predict_proba(x[test])
                )
            else:
                theirs = (
                    RandomForestRegressor(min_samples_split=4, **settings)
                    .fit(x[~test], y[~test])
                    .predict(x[test])[:, None]
                )
            losses += [
                ((scores - truth[test]) ** 2).sum()
                for scores in (model.predict(x[test], WORKERS).scores, theirs)
            ]
        ratios.append(losses[0] / losses[1])
    print("squared error, ours over scikit-learn's:", np.round(ratios, 3), np.mean(ratios))
    assert np.mean(ratios) < 1.02


@pytest.mark.parametrize("target", ["churned", "monthly_fee"])
def test_threads_cannot_change_a_prediction(cli, target):
    def scores(jobs, seed):
        cli("fit", CHURN, f"--target {target} --trees 70 --jobs {jobs} --seed {seed}")
        added = "--proba" if target == "churned" else "--interval 0.8"
        return cli("predict churn", CHURN, f"--jobs {jobs}", added).out

    assert scores(1, 0) == scores(2, 0) == scores(5, 0) != scores(2, 1)


def test_a_row_scores_the_same_alone_and_in_any_column_order(cli):
    cli("fit", CHURN, "--target churned --trees 50")
    together = cli("predict churn", CHURN, "--bare --proba").rows
    header, *lines = CHURN.read_text().splitlines()
    for row in range(0, 600, 41):
        backwards = "\n".join(",".join(line.split(",")[::-1]) for line in (header, lines[row]))
        assert cli("predict churn", write("one.csv", backwards), "--bare --proba").rows == [
            together[row]
        ]


def test_sampling_options(cli, store):
    cli("fit", IRIS, "--target Species --trees 5 --no-replace --mtry all --max-depth 2")
    model = store.load("iris").model
    assert model.predictor.settings.mtry == 4
    assert model.trees.counts[model.trees.starts[:-1]].tolist() == [95] * 5
    assert max(model.trees.depths(t).max() for t in range(5)) == 2
    cli("fit", IRIS, "--target Species --trees 5 --sample-fraction 0.5 --min-bucket 9")
    trees = store.load("iris").model.trees
    assert (trees.counts[0], trees.counts.min() >= 9) == (75, True)


def test_oob_predictions_give_the_reported_error(cli):
    reported = cli("fit", AIR, "--target Ozone --format json").json["oob_mse"]
    for data in ([], [AIR]):
        rows = [row for row in cli("predict airquality --oob", data).rows if row["Ozone"]]
        assert np.mean(
            [(float(r["Ozone"]) - float(r["prediction"])) ** 2 for r in rows]
        ) == pytest.approx(reported)
    changed = write("changed.csv", AIR.read_text().replace("41,190", "41,191"))
    assert "row 1 differs" in cli("predict airquality --oob", changed, status=1).err
