"""How closely features are tied to one another, whether they are numbers or categories.

One measure, from 0 to 1, serves every pair. It is Spearman's correlation for two numbers, the
correlation ratio of the ranks for a number and a category, and Cramér's V for two categories, each
less what chance alone would give.
"""

from collections.abc import Sequence

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Schema

CLOSE = 0.7
_MOST_ROWS, _MOST_LEVELS = 1_000, 30
_FEWEST_ROWS = 5  # of a level, or away from a number's usual value; fewer can agree by luck
_FALSE_ALARMS = 0.01  # at most this chance of any tie among unrelated features


def associations(
    schema: Schema, data: Dataset, features: Sequence[int], others: Sequence[int]
) -> Floats:
    """(features, others). It is 0 where chance could explain it, and for a feature with itself."""
    values = data.sample(_MOST_ROWS, 0).values
    bases = {f: _basis(values[:, f], schema.n_levels[f] > 0) for f in features}
    sizes = np.array([_dimension(bases[feature]) for feature in features])
    joined = np.hstack([bases[feature] for feature in features])
    owners = np.repeat(np.arange(len(features)), [bases[f].shape[1] for f in features])
    surprise = np.log(len(features) * len(others) / _FALSE_ALARMS)
    found, n = np.zeros((len(features), len(others))), max(len(values) - 1, 1)
    for place, other in enumerate(others):
        basis = bases.get(other)
        if basis is None:
            basis = _basis(values[:, other], schema.n_levels[other] > 0)
        statistic = n * np.bincount(owners, ((basis.T @ joined) ** 2).sum(axis=0), len(features))
        freedom, largest = sizes * _dimension(basis), n * np.minimum(sizes, _dimension(basis))
        # Laurent and Massart's bound on the tail of chi squared.
        is_real = statistic > freedom + 2 * np.sqrt(freedom * surprise) + 2 * surprise
        is_real &= np.not_equal(features, other)
        found[is_real, place] = (statistic - freedom)[is_real] / (largest - freedom)[is_real]
    return np.sqrt(np.minimum(found, 1))


def closest_ties(schema: Schema, data: Dataset, features: Sequence[int]) -> dict[int, int]:
    """For each of these features that is closely tied to any other, the closest."""
    found = associations(schema, data, features, range(len(schema.features)))
    rows = zip(features, found, strict=True)
    return {feature: int(row.argmax()) for feature, row in rows if row.max() > CLOSE}


def related_sets(schema: Schema, data: Dataset, features: Sequence[int]) -> list[Ints]:
    """Sets of two or more. The closest join first, while their mean association is close.

    Following chains instead would let one broad column, such as a region, join half the table.
    """
    if len(features) < 2:
        return []
    links, labels = associations(schema, data, features, features), np.arange(len(features))
    np.fill_diagonal(links, -np.inf)
    while links.max() > CLOSE:
        kept, joining = sorted(divmod(int(links.argmax()), len(links)))
        sizes = np.bincount(labels)[[kept, joining]]
        links[kept] = links[:, kept] = np.average(links[[kept, joining]], axis=0, weights=sizes)
        links[joining] = links[:, joining] = -np.inf
        labels[labels == joining] = kept
    shared = np.flatnonzero(np.bincount(labels) > 1)
    return [np.sort(np.array(features)[labels == label]) for label in shared]


def _dimension(basis: Floats) -> int:
    """Of a category's centred levels, any one follows from the others."""
    width: int = basis.shape[1]
    return width - 1 if width > 1 else width


def _basis(column: Floats, is_category: bool) -> Floats:
    """Centred columns B, for which B @ B.T projects on a number's ranks or a category's levels."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    nothing = np.zeros((len(column), 0))
    if is_category:
        common = np.argsort(-counts, kind="stable")[:_MOST_LEVELS]
        common = common[counts[common] >= _FEWEST_ROWS]
        if len(column) - counts[common].sum() < _FEWEST_ROWS:
            common = common[1:]  # the rest are too few to be a level, so they join the commonest
        if len(common) == 0:
            return nothing
        flags = codes[:, None] == common
        flags = np.column_stack([flags, ~flags.any(axis=1)])
        return np.asarray((flags - flags.mean(axis=0)) / np.sqrt(flags.sum(axis=0)))
    if np.isnan(column).any():
        counts = counts[:-1]  # gaps sort last
    if counts.sum() - counts.max(initial=0) < _FEWEST_ROWS:
        return nothing
    # Ties share a rank, and a gap takes the middle one.
    ranks = np.append(2 * np.cumsum(counts) - counts - counts.sum(), 0.0)[codes]
    return np.asarray(ranks / np.linalg.norm(ranks))[:, None]
