from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, ModelName, Plotting, Reading
from forestcli.cli.session import Session, refuse_reading
from forestcli.errors import UsageError

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.model.stored import Stored
    from forestcli.view.page import Page
    from forestcli.view.pages.evaluation import Baseline


def run(
    model: ModelName,
    reading: Reading,
    output: Plotting,
    session: Common,
    data: Annotated[
        str | None,
        Argument(metavar="[DATA]", help="Rows with true values. [default: those of fit --holdout]"),
    ] = None,
    baseline: Annotated[
        bool,
        Option("--baseline", help="Compare with a linear or logistic model of the training rows."),
    ] = False,
    plot: Annotated[
        bool, Option("--plot", help="Draw ROC and calibration, or predicted against observed.")
    ] = False,
) -> None:
    """Measure a model on rows whose true values are known.

    Example: forestcli evaluate churn test.csv --baseline --plot
    """
    stored = session.store.load(model)
    if data is None:
        refuse_reading(reading)
        if not stored.model.origin.holdout_rows:
            raise UsageError(
                f"{stored.version.label} has no held-out rows. "
                "Give DATA, or fit with --holdout 0.2."
            )
    rows = None if data is None else session.rows(stored, data, reading, with_target=True)
    output.emit(
        measure(stored, rows, session, baseline, plot or output.image is not None), session.talk
    )


def measure(
    stored: Stored, given: Dataset | None, session: Session, baseline: bool, plot: bool
) -> Page:
    """On the given rows, or else the held-out ones."""
    from forestcli.score.evaluation import Evaluation, rows_seen_in_training
    from forestcli.view.pages.evaluation import evaluation_page

    rows = given or stored.training("Give DATA.").holdout
    assert rows is not None
    seen = (
        rows_seen_in_training(given, stored.training().data) if given and stored.has_training else 0
    )
    evaluation = Evaluation(stored.model, rows, stored.model.predict(rows.values, session.workers))
    linear = _baseline(stored, rows, session) if baseline else None
    return evaluation_page(
        evaluation, stored.version.label, "row" if given else "held-out row", seen, linear, plot
    )


def _baseline(stored: Stored, rows: Dataset, session: Session) -> Baseline:
    from forestcli.explain.importance import ranked_features
    from forestcli.learn.linear import MOST_FEATURES, MOST_ROWS, fit_linear
    from forestcli.score.evaluation import Evaluation
    from forestcli.view.pages.evaluation import Baseline

    fitted, training = stored.model, stored.training()
    features, sample = list(range(len(fitted.schema.features))), training.data.sample(MOST_ROWS, 0)
    if len(features) > MOST_FEATURES:
        features = sorted(ranked_features(fitted, training, session.workers)[:MOST_FEATURES])
    if len(features) < len(fitted.schema.features) or len(sample) < len(training.data):
        session.talk.warn(
            f"The baseline is fitted to {len(sample):,} of the rows and {len(features)} of the "
            "features."
        )
    linear = fit_linear(fitted.schema, sample, features)
    return Baseline(linear, Evaluation(fitted, rows, fitted.decide(linear.scores(rows.values))))
