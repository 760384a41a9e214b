"""Friedman's H: how much of a prediction's variation comes from features acting together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from forestcli.arrays import Columns, Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.explain.averages import Query, averages
from forestcli.explain.sampling import Sampling
from forestcli.model.model import Model
from forestcli.threads import Workers


@dataclass(frozen=True, eq=False)
class Interaction:
    terms: list[tuple[int, ...]]  # one feature, for its interaction with all others, or a pair
    numerators: Floats  # (terms, outputs): mean squares, in the prediction's units
    denominators: Floats
    rows: int
    n_available: int

    def measures(self, outputs: Sequence[int]) -> tuple[Floats, Floats]:
        """H squared and the unnormalised strength, pooled over these outputs."""
        top, bottom = (
            squares[:, outputs].mean(axis=1) for squares in (self.numerators, self.denominators)
        )
        return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0), np.sqrt(top)

    @property
    def is_paired(self) -> bool:
        return len(self.terms[0]) == 2

    def table(self, model: Model, outputs: Sequence[int]) -> Columns:
        """The strongest first."""
        h2, strength = np.hstack([self.measures([output]) for output in outputs])
        order = np.argsort(-strength, kind="stable")
        names = np.array(model.schema.names, object)[np.tile(self.terms, (len(outputs), 1))[order]]
        table: Columns = {"feature": names[:, 0], "h2": h2[order], "strength": strength[order]}
        if self.is_paired:
            table["feature2"] = names[:, 1]
        return table | model.task.class_column(np.repeat(outputs, len(self.terms))[order])


def _at_own_values(
    values: Floats, features: tuple[int, ...], with_rest: bool = False
) -> tuple[Query, Ints]:
    """A query at the rows' distinct values of these features, and each row's point in it."""
    codes = [np.unique(values[:, feature], return_inverse=True)[1] for feature in features]
    combined = codes[0] if len(codes) == 1 else codes[0] * len(values) + codes[1]
    _, first, own, counts = np.unique(
        combined, return_index=True, return_inverse=True, return_counts=True
    )
    return Query(
        features, values[:, features][first], counts / len(values) if with_rest else None
    ), own


def _mean_square(effect: Floats, noise: Floats) -> Floats:
    """About its mean; 0 where that is only rounding."""
    squares = effect.var(axis=0)
    return np.where(squares > noise**2, squares, 0)


def _rounding_noise(predictions: Floats) -> Floats:
    return 1e-14 * np.abs(predictions).max(axis=0) + 1e-11 * predictions.std(axis=0)


def overall(
    model: Model, data: Dataset, features: Sequence[int], sampling: Sampling, workers: Workers
) -> Interaction:
    def plan(values: Floats) -> list[tuple[Query, Ints]]:
        return [_at_own_values(values, (feature,), with_rest=True) for feature in features]

    values = sampling.rows(model, data, lambda some: [query for query, _ in plan(some)]).values
    queries, owns = zip(*plan(values), strict=True)
    predictions = model.predictor.scores(values, workers)
    noise = _rounding_noise(predictions)
    found = averages(model, values, queries, workers)
    numerators = [
        _mean_square(predictions - each.by_point[own] - each.by_row, noise)
        for each, own in zip(found, owns, strict=True)
    ]
    denominators = np.tile(_mean_square(predictions, noise), (len(features), 1))
    return Interaction(
        [(feature,) for feature in features],
        np.array(numerators),
        denominators,
        len(values),
        len(data),
    )


def pairwise(
    model: Model,
    data: Dataset,
    pairs: Sequence[tuple[int, int]],
    sampling: Sampling,
    workers: Workers,
) -> Interaction:
    terms: list[tuple[int, ...]] = [
        *pairs,
        *((feature,) for feature in sorted({f for pair in pairs for f in pair})),
    ]
    values = sampling.rows(
        model, data, lambda some: [_at_own_values(some, term)[0] for term in terms]
    ).values
    queries, owns = zip(*(_at_own_values(values, term) for term in terms), strict=True)
    found = averages(model, values, queries, workers)
    effects = {term: each.by_point[own] for term, each, own in zip(terms, found, owns, strict=True)}
    noise = _rounding_noise(model.predictor.scores(values, workers))
    numerators = [
        _mean_square(effects[pair] - effects[pair[:1]] - effects[pair[1:]], noise) for pair in pairs
    ]
    denominators = [_mean_square(effects[pair], noise) for pair in pairs]
    return Interaction(
        list(pairs), np.array(numerators), np.array(denominators), len(values), len(data)
    )


def leading_pairs(each: Interaction, outputs: Sequence[int], among: int) -> list[tuple[int, int]]:
    """A pair hardly interacts more than its members do overall, so only leaders are paired."""
    order = np.argsort(-each.measures(outputs)[1], kind="stable")[:among]
    return list(combinations(sorted(each.terms[i][0] for i in order), 2))
