"""Could two samples differ this much by chance alone?"""

import math
from dataclasses import dataclass

import numpy as np

from forestcli.arrays import Array, Floats
from forestcli.model.profile import FEWEST_STRETCHES


def _log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def chance_of_excess(found: float, n: float, trained: float, m: float) -> float:
    """Fisher's one-sided p-value for found / n above trained / m, or a little more."""
    if found * m <= trained * n:
        return 1.0
    first = _log_choose(n, found) + _log_choose(m, trained) - _log_choose(n + m, found + trained)
    # The tail's terms fall ever faster, so a geometric series bounds their sum.
    ratio = (n - found) * trained / ((found + 1) * (m - trained + 1))
    return min(math.exp(first) / (1 - ratio), 1.0)


@dataclass(frozen=True)
class Samples:
    """A batch of n rows and m training rows, to be compared at a false alarm rate of alpha."""

    n: int
    m: int
    alpha: float
    design_effect: float = 1.0  # this many neighbouring rows are worth one independent row

    def excess(self, found: float, trained: float, tests: int = 1) -> bool:
        in_batch = in_training = self.design_effect
        if self.design_effect > 1:
            # Training shows no stretch longer than this, and a long batch may be a single one.
            in_batch *= max(self.n / (self.m / FEWEST_STRETCHES), 1)
        counts = found / in_batch, self.n / in_batch, trained / in_training, self.m / in_training
        return chance_of_excess(*counts) < self.alpha / tests

    def differ(self, batch: Array, training: Array, tests: int) -> bool:
        """Whether the share of any bin, or of the bins up to any, has risen or fallen."""
        found, trained = (np.concatenate([part, part.cumsum()]) for part in (batch, training))
        n, m = self.n, self.m
        pooled = (found + trained) / (n + m)
        # Only differences of over three standard errors are worth the exact test.
        large = (found / n - trained / m) ** 2 > 9 * pooled * (1 - pooled) * (1 / n + 1 / m)
        return any(
            self.excess(a, b, tests) or self.excess(n - a, m - b, tests)
            for a, b in zip(found[large].tolist(), trained[large].tolist(), strict=True)
        )


def stability_index(batch: Array, training: Array) -> Floats:
    """The population stability index of counts along the last axis, smoothed to stay finite."""
    pooled = batch + training
    used = pooled > 0
    with np.errstate(invalid="ignore"):  # of bins, or whole features, that have no rows
        prior = used.sum(axis=-1, keepdims=True) / 2 * _shares(pooled)
        found, expected = _shares(batch + prior), _shares(training + prior)
        return np.sum((found - expected) * np.log(found / expected), axis=-1, where=used)


def _shares(counts: Array) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def tail_reach(middle: float, shoulder: float, end: float, samples: Samples) -> float:
    """How far beyond training's extreme a healthy value may lie, were the tail a power law.

    About one training row in eleven lay beyond the shoulder, and none beyond the end.
    """
    inner, outer = abs(shoulder - middle), abs(end - middle)
    index = 1.0  # a sparse column shows too little of its tail to assume a light one
    if inner > 0 and samples.m >= 30:
        # The extreme of a sample often falls short, so it is taken for a commoner value.
        index = math.log(outer / inner) / max(math.log(samples.m / 33), 1)
    rarer = max(samples.n / samples.m / samples.alpha, 1)
    return outer * math.expm1(min(index * math.log(rarer), 700))
