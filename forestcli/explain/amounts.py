"""Contributions for any kind of model. A rule list is read as a tree with a split for each rule."""

from collections.abc import Iterator, Sequence

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.errors import UsageError
from forestcli.explain.contributions import contributions, path_contributions, row_pieces
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.threads import Workers


def link_scale(model: Model) -> str | None:
    """What contributions are measured in, unless it is the prediction's own unit."""
    if isinstance(model.predictor, RuleList):
        return None
    link = model.tree_model.additive.link
    return link.scale if link else None


def total_name(model: Model, output: int) -> str:
    """What one output's contributions add up to."""
    if scale := link_scale(model):
        return f"{scale} of {model.task.output_subject(output)}"
    return model.task.output_name(output)


def _rule_steps(rule_list: RuleList, values: Floats, outputs: Ints) -> Floats:
    """A step is shared by the conditions that a row fails, or by all if it takes the rule."""
    # On reaching a rule, a row expects the mean of that rule and the later ones.
    expected, later_share = rule_list.values.copy(), rule_list.freq[-1]
    for number in reversed(range(len(expected) - 1)):
        share = rule_list.freq[number]
        if share + later_share > 0:
            gap = expected[number + 1] - expected[number]
            expected[number] += gap * later_share / (share + later_share)
        later_share += share
    totals = np.zeros((*outputs.shape, values.shape[1] + 1))
    totals[:, :, 0] = expected[0][outputs]
    rows = np.arange(len(values))
    for number, rule in enumerate(rule_list.rules[:-1]):
        fails = np.array([~term.holds(values[rows, term.feature]) for term in rule])
        taken = np.count_nonzero(fails, axis=0) == 0
        after = np.where(taken[:, None], rule_list.values[number], expected[number + 1])
        steps = np.take_along_axis(after - expected[number], outputs[rows], axis=1)
        credited = fails | taken
        for term, share in zip(rule, credited / credited.sum(axis=0), strict=True):
            totals[rows, :, 1 + term.feature] += steps * share[:, None]
        rows = rows[~taken]
    return totals


def path_amounts(model: Model, values: Floats, first_outputs: Ints, n_outputs: int) -> Floats:
    """(rows, outputs, 1 + features), baseline first. Each row has its own first output."""
    if isinstance(model.predictor, RuleList):
        return _rule_steps(model.predictor, values, first_outputs[:, None] + np.arange(n_outputs))
    return path_contributions(model.tree_model.additive, values, first_outputs, n_outputs)


def amounts_in_pieces(
    model: Model, values: Floats, outputs: Sequence[int], method: str, workers: Workers
) -> Iterator[tuple[slice, Floats]]:
    """The same a few rows at a time, by either method. outputs must be consecutive."""
    if not isinstance(model.predictor, RuleList):
        return contributions(model.tree_model.additive, values, outputs, method, workers)
    if method != "path":
        raise UsageError("A rule list is explained by the rules that a row meets. Drop --method.")
    firsts = np.full(len(values), outputs[0])
    return (
        (rows, path_amounts(model, values[rows], firsts[rows], len(outputs)))
        for rows in row_pieces(values, len(outputs), workers)
    )
