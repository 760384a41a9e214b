"""From a model's trees or rules to the columns that predict would add."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from forestcli.errors import UsageError
from forestcli.model.ensemble import Ensemble
from forestcli.model.links import Link, Log, Logit, Softmax
from forestcli.model.model import Model
from forestcli.model.predictor import Additive
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification, Prediction
from forestcli.score.results import answers, probabilities
from forestcli.view.export.sql.branches import Features, TreeCase, rules_case
from forestcli.view.export.sql.dialects import DIALECTS
from forestcli.view.export.sql.numbers import read_exposure
from forestcli.view.export.sql.steps import Steps, case

MOST_TREES, MOST_NODES = 25_000, 1_000_000
MOST_CLASSES = 100  # a function in SQLite takes 127 arguments
_MOST_EXPONENT = 700  # PostgreSQL's exp fails where others give 0 or infinity


def to_sql(model: Model, table: str, dialect: str, proba: bool) -> str:
    names = answers(model).names
    if proba:
        names += probabilities(model).names
    steps = Steps(DIALECTS[dialect])
    features, predictor = Features(steps, model.schema), model.predictor
    _require_within_limits(model, proba)
    if isinstance(predictor, RuleList):
        by_rule = model.task.reconsidered(Prediction(predictor.values, predictor.predicted))
        choose = partial(rules_case, features, predictor.rules)
        answer, scores = _looked_up(steps, model, choose, by_rule, proba)
    elif isinstance(predictor, Ensemble):
        margins = _margins(steps, features, predictor.additive)
        scores = _linked(steps, predictor.additive.link, margins)
        answer = scores[0]
        if isinstance(model.task, Classification):
            answer = _decision(steps, model.task, scores)
    else:
        by_node = model.tree_model.node_answers(0, model.task)
        answer, scores = _looked_up(
            steps, model, TreeCase(features, model.trees).of, by_node, proba
        )
    outputs = [answer, *scores] if proba else [answer]
    if model.schema.exposure:
        exposure = read_exposure(steps, model.schema, model.schema.exposure)
        outputs = [steps.let("count", f"{answer} * {exposure}"), answer]
    return steps.query(table, dict(zip(names, outputs, strict=True)))


def _require_within_limits(model: Model, proba: bool) -> None:
    is_ensemble = isinstance(model.predictor, Ensemble)
    if (proba or is_ensemble) and model.task.n_classes > MOST_CLASSES:
        raise UsageError(
            f"SQL works out the probabilities of up to {MOST_CLASSES} classes, and this model has "
            f"{model.task.n_classes:,}. Export a single tree or a rule list, without --proba."
        )
    if is_ensemble and (len(model.trees) > MOST_TREES or len(model.trees.nodes) > MOST_NODES):
        raise UsageError(
            f"SQL takes up to {MOST_TREES:,} trees and {MOST_NODES:,} "
            f"nodes; this model has {len(model.trees):,} and {len(model.trees.nodes):,}. "
            "Prune it, fit fewer trees, or export its rules."
        )


def _looked_up(
    steps: Steps,
    model: Model,
    choose: Callable[[Sequence[str]], str],
    known: Prediction,
    proba: bool,
) -> tuple[str, list[str]]:
    """The answer and any probabilities, where each node or rule has its own."""
    sql = steps.dialect
    literal = sql.text if isinstance(model.task, Classification) else sql.number
    answer = steps.let("answer", choose(list(map(literal, model.task.decoded(known.answers)))))
    if not proba:
        return answer, []
    return answer, [steps.let("score", choose(list(map(sql.number, s)))) for s in known.scores.T]


def _margins(steps: Steps, features: Features, additive: Additive) -> list[str]:
    """Summed in predict's order, so that the same classes tie."""
    sql, trees = steps.dialect, additive.trees
    terms: list[list[str]] = [[sql.number(0)] for _ in range(trees.n_outputs)]
    for tree in map(trees.tree, range(len(trees))):
        tree_case, values = TreeCase(features, tree), tree.node_values(0)
        values[tree.is_split] = 0
        for output in np.flatnonzero(values.any(axis=0)):
            amounts = values[:, output].tolist()
            literals = {amount: sql.number(amount) for amount in set(amounts)}
            by_node = [literals[amount] for amount in amounts]
            terms[output].append(tree_case.of(by_node, values[:, output]))
    margins = []
    offsets = np.broadcast_to(additive.offset, len(terms))
    for (total, *own), offset in zip(terms, offsets, strict=True):
        size = sql.terms_per_step(len(own))
        for start in range(0, len(own), size):
            total = steps.let("sum", sql.sum([total, *own[start : start + size]]))
        margin = f"{total} / {sql.number(additive.divisor)} + {sql.number(offset)}"
        margins.append(steps.let("margin", margin))
    return margins


def _linked(steps: Steps, link: Link | None, margins: list[str]) -> list[str]:
    sql = steps.dialect

    def exp(power: str) -> str:
        return f"exp({sql.least}({sql.greatest}({power}, -{_MOST_EXPONENT}), {_MOST_EXPONENT}))"

    match link:
        case None:
            return margins
        case Log():
            return [steps.let("score", exp(margin)) for margin in margins]
        case Logit():
            return [steps.let("score", f"1 / (1 + {exp(sign + margins[0])})") for sign in ("", "-")]
        case Softmax():
            top = steps.let("top", f"{sql.greatest}({', '.join(margins)})")
            odds = [steps.let("odds", exp(f"{margin} - {top}")) for margin in margins]
            total = steps.let("total", " + ".join(odds))
            return [steps.let("score", f"{each} / {total}") for each in odds]
    raise NotImplementedError(link)


def _decision(steps: Steps, task: Classification, scores: list[str]) -> str:
    sql = steps.dialect
    labels = [sql.text(name) for name in task.classes]
    if task.threshold is not None and task.positive is not None:
        is_flagged = f"{scores[task.positive]} >= {sql.number(task.threshold)}"
        choice = case([(is_flagged, labels[task.positive])], labels[1 - task.positive])
        return steps.let("answer", choice)
    if task.class_weights is not None:
        weighted = zip(scores, task.class_weights, strict=True)
        scores = [f"{score} * {sql.number(weight)}" for score, weight in weighted]
    top = f"{sql.greatest}({', '.join(scores)})"  # a tie goes to the first class
    return steps.let("answer", case(zip(scores, labels, strict=True), subject=top))
