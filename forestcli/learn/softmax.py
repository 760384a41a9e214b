"""Multinomial logistic regression, in few steps however many classes there are."""

from collections.abc import Iterator

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.learn.lbfgs import Solver, minimum

_PENALTY = 0.01  # only keeps coefficients finite when classes can be separated
_CACHED_SCORES = 65_536
# Up to these sizes, a curvature for each class costs no more than a few steps.
_MOST_TERMS, _MOST_PRODUCTS_PER_CLASS = 64, 16
_DAMPING = 0.3


class _Problem:
    def __init__(self, design: Floats, labels: Ints, n_classes: int, weights: Floats) -> None:
        self._design, self._labels, self._weights = design, labels, weights
        self._n_classes, self._penalty = n_classes, _PENALTY * (2 if n_classes == 2 else 1)
        self._weighted = design * weights[:, None]
        self._gram = design.T @ self._weighted
        self._observed = np.array([np.bincount(labels, c, n_classes) for c in self._weighted.T])

    def _blocks(self, coefficients: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """Some rows, their odds, and the logs of the odds of their own classes."""
        at_once = max(_CACHED_SCORES // self._n_classes, 1)
        for start in range(0, len(self._design), at_once):
            rows = slice(start, start + at_once)
            odds = self._design[rows] @ coefficients
            odds -= odds.max(axis=1, keepdims=True)
            own = odds[np.arange(len(odds)), self._labels[rows]]
            # exp is many times slower where it would underflow.
            yield rows, np.exp(np.maximum(odds, -100, out=odds), out=odds), own

    def loss_and_gradient(self, coefficients: Floats) -> tuple[float, Floats]:
        loss = self._penalty / 2 * np.sum(coefficients**2)
        gradient = self._penalty * coefficients - self._observed
        for rows, odds, own in self._blocks(coefficients):
            totals = odds.sum(axis=1)
            loss += self._weights[rows] @ (np.log(totals) - own)
            gradient += (self._weighted[rows] / totals[:, None]).T @ odds
        return loss, gradient

    def shared_solver(self) -> Solver:
        """By the curvature where all classes are equally likely, which uncorrelates the terms."""
        sizes, directions = np.linalg.eigh(self._gram / self._n_classes)
        inverse = directions / (np.maximum(sizes, 0) + self._penalty) @ directions.T
        return lambda gradient: inverse @ gradient

    def solver_by_class(self, coefficients: Floats) -> Solver:
        """By each class's own curvature. Among many classes, each is likely in only a few rows."""
        n_terms = len(self._gram)
        sums = np.zeros((self._n_classes, n_terms**2))
        for rows, chances, _ in self._blocks(coefficients):
            chances /= chances.sum(axis=1, keepdims=True)
            own, spreads = (np.arange(len(chances)), self._labels[rows]), chances * (1 - chances)
            # A class that is unlikely in its own rows would have no curvature, and leap too far.
            spreads[own] += _DAMPING * (1 - chances[own]) ** 2
            products = self._design[rows, :, None] * self._weighted[rows, None]
            sums += spreads.T @ products.reshape(len(chances), -1)
        curvatures = sums.reshape(-1, n_terms, n_terms) + self._penalty * np.eye(n_terms)
        inverses = np.linalg.inv(curvatures)
        return lambda gradient: _centred(np.einsum("kij,jk->ik", inverses, gradient))

    def discriminant(self) -> Floats:
        """Linear discriminant analysis, shrunk about as the penalty would, to start from."""
        counts, sums = self._observed[0] + 1e-3, self._observed[1:]
        means, total = sums / counts, counts.sum()
        within = (self._gram[1:, 1:] - sums @ means.T) / total
        ridge = 2 * np.sqrt(self._penalty * self._n_classes / total)
        slopes = np.linalg.solve(within + ridge * np.eye(len(within)), means)
        return _centred(np.vstack([np.log(counts) - (means * slopes).sum(axis=0) / 2, slopes]))


def _centred(coefficients: Floats) -> Floats:
    """What all classes share changes no probability, so the penalty makes it 0."""
    return coefficients - coefficients.mean(axis=1, keepdims=True)


def softmax_regression(
    design: Floats, labels: Ints, n_classes: int, weights: Floats, tolerance: float
) -> Floats:
    """Coefficients, as (terms, classes). design is a column of ones, then standardised terms."""
    problem, n_terms = _Problem(design, labels, n_classes, weights), design.shape[1]
    if n_terms <= _MOST_TERMS and n_terms**2 <= _MOST_PRODUCTS_PER_CLASS * n_classes:
        start = problem.discriminant()
        return minimum(problem.loss_and_gradient, problem.solver_by_class, start, tolerance)
    solve, start = problem.shared_solver(), np.zeros((n_terms, n_classes))
    return minimum(problem.loss_and_gradient, lambda _: solve, start, tolerance)
