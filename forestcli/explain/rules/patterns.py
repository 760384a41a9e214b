"""Sets of terms that many of a forest's rules share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from forestcli.arrays import Columns, Floats
from forestcli.data.schema import Schema
from forestcli.explain.rules.text import rule_text
from forestcli.model.conditions import Rule

MIN_SUPPORT, MIN_CONFIDENCE, LONGEST = 0.01, 0.5, 3  # as inTrees


@dataclass(frozen=True)
class Pattern:
    terms: Rule
    label: int
    support: float
    confidence: float


def frequent_patterns(rules: list[Rule], labels: Floats) -> list[Pattern]:
    uses = Counter(term for rule in rules for term in set(rule))
    common = [term for rule in rules for term in rule if uses[term] >= MIN_SUPPORT * len(rules)]
    order = {term: place for place, term in enumerate(dict.fromkeys(common))}
    with_terms: Counter[Rule] = Counter()
    with_label: Counter[tuple[Rule, int]] = Counter()
    for rule, label in zip(rules, labels.astype(np.intp).tolist(), strict=True):
        terms = sorted(order.keys() & rule, key=order.__getitem__)
        subsets = [subset for size in range(1, LONGEST + 1) for subset in combinations(terms, size)]
        with_terms.update(subsets)
        with_label.update((subset, label) for subset in subsets)
    found = [
        Pattern(terms, label, n / len(rules), n / with_terms[terms])
        for (terms, label), n in with_label.items()
    ]
    found = [p for p in found if p.support >= MIN_SUPPORT and p.confidence >= MIN_CONFIDENCE]
    return sorted(found, key=lambda p: (-p.support, -p.confidence, len(p.terms)))


def patterns_table(schema: Schema, patterns: list[Pattern], classes: Sequence[str]) -> Columns:
    return {
        "rule": list(range(1, len(patterns) + 1)),
        "len": [len(pattern.terms) for pattern in patterns],
        "support": [pattern.support for pattern in patterns],
        "confidence": [pattern.confidence for pattern in patterns],
        # Not merged, because a pattern is a set of the forest's own terms.
        "condition": [" and ".join(rule_text(schema, [t]) for t in p.terms) for p in patterns],
        "pred": [classes[pattern.label] for pattern in patterns],
    }


def in_thirds(means: Floats, targets: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Patterns need classes, so a regression rule takes the targets' third that has its mean."""
    low, high = np.quantile(targets, [1 / 3, 2 / 3])
    names = (f"low (to {low:.4g})", f"middle (to {high:.4g})", f"high (over {high:.4g})")
    return np.searchsorted([low, high], means).astype(float), names
