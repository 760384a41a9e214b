"""rpart's summary of a tree."""

import numpy as np

from forestcli.explain.impurity import cart_importance
from forestcli.explain.outline import Cut, Entry, cart_cut, outline
from forestcli.model.model import Model
from forestcli.model.trees import LEFT, RIGHT, as_records
from forestcli.view import r_format
from forestcli.view.page import Listing, Page, columns_of
from forestcli.view.pages.rpart import (
    cp_columns,
    cp_lines,
    n_line,
    side_label,
    threshold_text,
    tree_warnings,
)
from forestcli.view.r_format import general, justified, signif_column
from forestcli.view.screen import padded, width_of

_HEADS = ["node", "role", "feature", "left", "improve", "agree", "adj", "count"]
_LONGEST_ALIGNED_CUT = 25


def ranked_importance(model: Model) -> dict[str, float]:
    scores = zip(model.schema.names, cart_importance(model).tolist(), strict=True)
    return dict(
        sorted(
            (pair for pair in scores if pair[1] > 0),
            key=lambda pair: (-float(f"{pair[1]:.12g}"), pair[0]),
        )
    )


class _Summary:
    def __init__(self, model: Model) -> None:
        assert model.cart
        self._model, self._cart = model, model.cart
        self._cuts = [cart_cut(model, position) for position in range(len(self._cart.splits))]
        self._counts = as_records(self._cart.splits)["child"].tolist()
        self._thresholds = [
            "" if c.split.by_level else threshold_text(model, c, as_vector=True) for c in self._cuts
        ]
        self._threshold_width = max(map(len, self._thresholds), default=0)
        self.entries = sorted(outline(model), key=lambda entry: entry.id)
        self._class_width = (
            max(width_of(model.schema.classes[k]) for k in self._cart.labels)
            if model.schema.classes
            else 0
        )

    def _positions(self, entry: Entry) -> tuple[range, range]:
        """Of the node's primary splits, and of its surrogates."""
        start, end = self._cart.split_starts[entry.index : entry.index + 2]
        middle = end - self._cart.n_surrogates[entry.index]
        return range(start, middle), range(middle, end)

    def _improve(self, entry: Entry, position: int) -> float:
        return float(
            self._cart.split_scores[position, 0] / (entry.risk if entry.label is None else 1)
        )

    def _cut_text(self, position: int) -> str:
        cut: Cut = self._cuts[position]
        left, right = (cut.split.sides[side].levels for side in (LEFT, RIGHT))
        if left is None or right is None:
            direction = "left, " if cut.split.low_side == LEFT else "right,"
            return (
                f"< {padded(self._thresholds[position], self._threshold_width)} to the {direction}"
            )
        levels = range(self._model.schema.n_levels[cut.split.feature])
        return (
            "splits as  "
            + "".join("L" if level in left else "R" if level in right else "-" for level in levels)
            + ","
        )

    def _split_lines(self, positions: range, endings: list[str]) -> list[str]:
        names = justified(
            [self._model.schema.names[self._cuts[position].split.feature] for position in positions]
        )
        cuts = [self._cut_text(position) for position in positions]
        cuts = justified(cuts) if max(map(len, cuts)) < _LONGEST_ALIGNED_CUT else cuts
        return [
            f"      {name} {cut} {ending}"
            for name, cut, ending in zip(names, cuts, endings, strict=True)
        ]

    def _description(self, entry: Entry) -> list[str]:
        if entry.label is None:
            return [f"  mean={general(entry.values[0])}, MSE={general(entry.risk / entry.weight)} "]
        share = self._cart.node_shares[entry.index]
        name = padded(self._model.schema.classes[entry.label], self._class_width)
        loss = entry.risk / (self.entries[0].weight * share)
        return [
            f"  predicted class={name}  expected loss={general(loss)}  P(node) ={general(share)}",
            "    class counts: "
            + " ".join(f"{weight:5g}" for weight in self._cart.class_weights[entry.index]),
            "   probabilities: " + " ".join(f"{value:5.3f}" for value in entry.values) + " ",
        ]

    def _sons_line(self, entry: Entry) -> str:
        trees = self._model.trees
        child = trees.records["child"][entry.index]
        left, right = trees.counts[child : child + 2]
        rest = entry.n - left - right
        remain = (
            ""
            if not rest
            else ", 1 observation remains"
            if rest == 1
            else f", {rest} observations remain"
        )
        return (
            f"  left son={2 * entry.id} ({left} obs) right son={2 * entry.id + 1} ({right} "
            f"obs){remain}"
        )

    def node_lines(self, entry: Entry) -> list[str]:
        head = f"Node number {entry.id}: {entry.n} observations"
        if entry.is_leaf:
            return [head, *self._description(entry)]
        primaries, surrogates = self._positions(entry)
        improves = signif_column(self._improve(entry, position) for position in primaries)
        endings = [
            f"improve={text}, ({entry.n - self._counts[p]} missing)"
            for p, text in zip(primaries, improves, strict=True)
        ]
        lines = [
            f"{head},    complexity param={signif_column([self._cart.complexity[entry.index]])[0]}"
        ]
        lines += [
            *self._description(entry),
            self._sons_line(entry),
            "  Primary splits:",
            *self._split_lines(primaries, endings),
        ]
        if surrogates:
            agree, adjusted = (
                r_format.column(r_format.round_half(s, 3) for s in scores)
                for scores in self._cart.split_scores[surrogates, :2].T
            )
            endings = [
                f"agree={a}, adj={b}, ({self._counts[p]} split)"
                for p, a, b in zip(surrogates, agree, adjusted, strict=True)
            ]
            lines += ["  Surrogate splits:", *self._split_lines(surrogates, endings)]
        return lines

    def split_rows(self, entry: Entry) -> list[list]:
        primaries, surrogates = self._positions(entry)
        rows = []
        for position in (*primaries, *surrogates):
            cut = self._cuts[position]
            if position in surrogates:
                role, scores = "surrogate", [None, *self._cart.split_scores[position, :2].tolist()]
            else:
                role = "competitor" if position > primaries[0] else "primary"
                scores = [self._improve(entry, position), None, None]
            name = self._model.schema.names[cut.split.feature]
            rows.append(
                [
                    entry.id,
                    role,
                    name,
                    side_label(self._model, cut, LEFT),
                    *scores,
                    self._counts[position],
                ]
            )
        return rows


def cart_summary_page(model: Model) -> Page:
    assert model.cart
    summary, importance = _Summary(model), ranked_importance(model)
    lines = ["  " + n_line(model), "", *cp_lines(model, 7)]
    total = sum(importance.values())
    shares = {
        name: share
        for name, score in importance.items()
        if (share := int(np.round(100 * score / total)))
    }
    if shares:
        lines += [
            "",
            "Variable importance",
            *r_format.named_vector(list(shares), [str(share) for share in shares.values()]),
        ]
    for entry in summary.entries:
        lines += ["", *summary.node_lines(entry)]
    styled = Listing(
        [
            [(line, "bold" if line.startswith(("Node number", "Variable imp")) else "")]
            for line in [*lines, ""]
        ]
    )
    rows = [row for entry in summary.entries for row in summary.split_rows(entry)]
    extra = {"importance": importance, "cp_table": cp_columns(model.cart.table)}
    return Page([styled], columns_of(_HEADS, rows), extra, tree_warnings(model))
