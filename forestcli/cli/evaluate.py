from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, ModelName, Plotting, Reading, load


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
    fitted, plot = load(model, session), plot or output.image is not None
    output.emit(fitted.evaluate(data, baseline=baseline, plot=plot, **reading), session)
