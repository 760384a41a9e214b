"""How strongly features act together."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Unpack

from forestcli.errors import UsageError
from forestcli.library.options import Reading, checked
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.explain.interaction import Interaction
    from forestcli.library.fitted import FittedModel

MOST_FEATURES, PAIRED_FEATURES = 50, 6


@checked
def interact(
    fitted: "FittedModel",
    feature: str | None = None,
    *,
    pairs: bool = False,
    top: int | None = None,
    data: "Data | Dataset | None" = None,
    class_: str | None = None,
    sample: int | str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """Friedman's H: of each feature with all others, of one with each other, or of pairs."""
    from forestcli.explain.interaction import leading_pairs, overall, pairwise
    from forestcli.explain.sampling import Sampling

    model, workers, n_features = fitted.model, fitted.workers, len(fitted.model.schema.features)
    if feature is not None and pairs:
        raise UsageError("--pairs ranks all pairs, and a feature only its own. Give one of them.")
    if min(n_features, top or 2) < 2:
        raise UsageError("An interaction needs two features, in the model and in --top.")
    outputs = model.task.chosen_outputs(class_)
    named = None if feature is None else model.schema.feature_number(feature)
    rows = fitted.rows(data, reading)
    sampling = Sampling(None if sample is None else int(sample), seed)
    most = max(top or 0, MOST_FEATURES) if pairs else top or MOST_FEATURES
    features = list(range(n_features)) if n_features <= most else fitted.leading_features(most)
    if named is None:
        found = overall(model, rows, features, sampling, workers)
    else:
        own_pairs = [(named, other) for other in features if other != named]
        found = pairwise(model, rows, own_pairs, sampling, workers)
    if pairs:
        leading = leading_pairs(found, outputs, top or PAIRED_FEATURES)
        found = pairwise(model, rows, leading, sampling, workers)
    return interaction_result(fitted, found, outputs)


def interaction_result(fitted: "FittedModel", found: "Interaction", outputs: list[int]) -> Result:
    from forestcli.view.pages.interaction import interaction_blocks

    fitted.note_sample(found.rows, found.n_available)
    layout = partial(interaction_blocks, fitted.model, fitted.label, found, outputs)
    details = {"model": fitted.label, "rows_used": found.rows}
    return Result(found.table(fitted.model, outputs), layout, details)


def pairs_among(
    fitted: "FittedModel", names: Sequence[str], data: "Dataset | None", class_: str | None
) -> Result:
    from itertools import combinations

    from forestcli.explain.interaction import pairwise
    from forestcli.explain.sampling import Sampling

    pairs = list(combinations(sorted(map(fitted.model.schema.feature_number, names)), 2))
    found = pairwise(fitted.model, fitted.rows(data, {}), pairs, Sampling(), fitted.workers)
    return interaction_result(fitted, found, fitted.model.task.chosen_outputs(class_))
