from typing import Annotated, Any, Literal

from typer import Argument, Option

from forestcli.cli.options import Common, Group, ModelName, Plotting, Reading, Threshold, load
from forestcli.cli.streams import outlive_reader


def _questions(
    cost: Annotated[
        str | None,
        Option(
            metavar="MISS,FALSE_ALARM",
            help="What each kind of mistake costs. [default: as at the fit]",
        ),
    ] = None,
    threshold: Threshold = None,
    interval: Annotated[
        float | None,
        Option(metavar="P", help="Measure how many true values these prediction intervals hold."),
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Measure each level, band or period of a column, worst first. A date may end "
            "in :day, :week, :month, :quarter or :year.",
        ),
    ] = None,
    worst: Annotated[int | None, Option(metavar="N", help="List the N largest misses.")] = None,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="Compare with this model on the same rows.")
    ] = None,
    require: Annotated[
        Literal["better", "no-worse"] | None,
        Option(help="With --against, exit 3 unless MODEL is clearly better, or not clearly worse."),
    ] = None,
    scores: Annotated[
        str | None,
        Option(metavar="FILE", help="Measure these logged predictions; DATA has the outcomes."),
    ] = None,
    on: Annotated[
        list[str] | None, Option(metavar="COLS", help="The key that joins DATA to --scores.")
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="TEXT", help="The --prefix that the scores were written with.")
    ] = None,
    baseline: Annotated[
        bool,
        Option("--baseline", help="Compare with a linear or logistic model of the training rows."),
    ] = False,
    coefficients: Annotated[
        bool, Option("--coefficients", help="As --baseline, and list its coefficients.")
    ] = False,
) -> dict[str, Any]:
    return locals()


def run(
    model: ModelName,
    questions: Annotated[dict[str, Any], Group(_questions)],
    reading: Reading,
    output: Plotting,
    session: Common,
    data: Annotated[
        str | None,
        Argument(
            metavar="[DATA]",
            help="Rows with true values. [default: those of fit --holdout, or else out of bag]",
        ),
    ] = None,
    plot: Annotated[
        bool,
        Option(
            "--plot", help="Draw ROC, calibration, cost and gain, or predicted against observed."
        ),
    ] = False,
) -> None:
    """Measure a model on rows whose true values are known.

    Example: forestcli evaluate churn test.csv --by plan --plot
    """
    from forestcli.library.evaluate import UnmetError

    fitted, plot = load(model, session), plot or output.image is not None
    try:
        result = fitted.evaluate(data, plot=plot, **questions, **reading)
    except UnmetError as error:
        outlive_reader()  # `| head` must not turn a refusal into a success
        output.emit(error.result, session)
        raise
    output.emit(result, session)
