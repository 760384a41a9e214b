from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    ModelName,
    Plotting,
    Reading,
    SampleAndSeed,
)
from forestcli.errors import UsageError

MOST_FEATURES, PAIRED_FEATURES = 50, 6


def run(
    model: ModelName,
    sample: SampleAndSeed,
    reading: Reading,
    output: Plotting,
    session: Common,
    feature: Annotated[
        str | None, Argument(metavar="[FEATURE]", help="Measure this one against each other.")
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Rank pairs among the features that interact most.")
    ] = False,
    top: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Features to consider. [default: 50, or 6 with --pairs]"),
    ] = None,
    data: DataOption = None,
    class_name: ClassOption = None,
) -> None:
    """Measure how strongly features act together, by Friedman's H.

    Example: forestcli interact ozone Temp
    """
    from forestcli.explain.interaction import leading_pairs, overall, pairwise
    from forestcli.explain.sampling import Sampling
    from forestcli.view.pages.interaction import interaction_page

    stored = session.store.load(model)
    fitted, names = stored.model, stored.model.schema.names
    if feature is not None and pairs:
        raise UsageError("--pairs ranks all pairs, and FEATURE only its own. Give one of them.")
    if len(names) < 2:
        raise UsageError("An interaction needs two features, and this model has one.")
    outputs = fitted.chosen_outputs(class_name)
    named = None if feature is None else fitted.schema.feature_number(feature)
    rows = session.rows(stored, data, reading)
    sampling = Sampling(*sample)
    workers = session.workers
    most = max(top or 0, MOST_FEATURES) if pairs else top or MOST_FEATURES
    features = (
        list(range(len(names))) if len(names) <= most else session.leading_features(stored, most)
    )
    if pairs:
        each = overall(fitted, rows, features, sampling, workers)
        result = pairwise(
            fitted, rows, leading_pairs(each, outputs, top or PAIRED_FEATURES), sampling, workers
        )
    elif named is None:
        result = overall(fitted, rows, features, sampling, workers)
    else:
        result = pairwise(
            fitted,
            rows,
            [(named, other) for other in features if other != named],
            sampling,
            workers,
        )
    output.emit(interaction_page(fitted, stored.version.label, result, outputs), session.talk)
