"""Every explanation of a model at once, each kept short."""

from dataclasses import dataclass

from forestcli.data.dataset import Dataset
from forestcli.explain.dependence import Dependence, dependence, grid_for, plottable
from forestcli.explain.importance import Groups, Importance, importance, ranked_features
from forestcli.explain.interaction import Interaction, leading_pairs, overall, pairwise
from forestcli.explain.rules.pipeline import Comparison, Pipeline, compare
from forestcli.explain.sampling import Sampling
from forestcli.model.model import Model, Training
from forestcli.threads import Workers

_PLOTTED_FEATURES, _PAIRED_FEATURES = 9, 4


@dataclass(frozen=True, eq=False)
class Overview:
    importance: Importance | None  # None for a rule list, like rules
    dependence: Dependence
    interactions: list[Interaction]  # overall, then in pairs; none with a single feature
    rules: tuple[Model, Comparison] | None


def _interactions(
    model: Model, rows: Dataset, features: list[int], workers: Workers
) -> list[Interaction]:
    if len(features) < 2:
        return []
    each = overall(model, rows, features, Sampling(), workers)
    pairs = leading_pairs(each, model.reported_outputs, _PAIRED_FEATURES)
    return [each, pairwise(model, rows, pairs, Sampling(), workers)]


def overview(model: Model, rows: Dataset, training: Training | None, workers: Workers) -> Overview:
    ranking = rules = None
    if model.kind == "rules":
        leading = ranked_features(model, None, workers)
    else:
        shuffled = training if model.oob else None
        ranking = importance(model, shuffled, Groups.of(model.schema), 0, workers)
        leading = ranking.order.tolist()
        listed = Pipeline(model, rows, None, None, 0, workers).rule_list()
        rules = listed, compare(listed, model, rows, workers)
    leading = plottable(rows, leading)[:_PLOTTED_FEATURES]
    grids = {feature: grid_for(model, rows, feature, None) for feature in leading}
    curves = dependence(model, rows, grids, Sampling(), workers)
    return Overview(ranking, curves, _interactions(model, rows, leading, workers), rules)
