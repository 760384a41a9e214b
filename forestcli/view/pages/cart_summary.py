"""rpart's summary of a tree."""

import numpy as np

from forestcli.explain.outline import Candidate, Cut, Entry
from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.model.task import Classification, Counts
from forestcli.model.trees import LEFT, RIGHT
from forestcli.view import r_format
from forestcli.view.page import Block, Listing
from forestcli.view.pages.rpart import cp_lines, n_line, threshold_text
from forestcli.view.r_format import general, justified, signif_column
from forestcli.view.screen import padded, width_of

_LONGEST_ALIGNED_CUT = 25


class _Summary:
    def __init__(self, model: Model, cart: Cart, candidates: list[list[Candidate]]) -> None:
        self._model, self._cart, self._candidates = model, cart, candidates
        ordered = [c.cut for node in candidates for c in node if not c.cut.split.by_level]
        self._thresholds = {cut: threshold_text(model, cut, as_vector=True) for cut in ordered}
        self._threshold_width = max(map(len, self._thresholds.values()), default=0)
        self._class_width = max(width_of(str(name)) for name in model.task.decoded(cart.predicted))

    def _cut_text(self, cut: Cut) -> str:
        left, right = (cut.split.sides[side].levels for side in (LEFT, RIGHT))
        if left is None or right is None:
            direction = "left, " if cut.split.low_side == LEFT else "right,"
            return f"< {padded(self._thresholds[cut], self._threshold_width)} to the {direction}"
        sides = dict.fromkeys(left, "L") | dict.fromkeys(right, "R")
        levels = range(self._model.schema.n_levels[cut.split.feature])
        return f"splits as  {''.join(sides.get(level, '-') for level in levels)},"

    def _split_lines(self, splits: list[Candidate], endings: list[str]) -> list[str]:
        names = justified([self._model.schema.names[each.cut.split.feature] for each in splits])
        cuts = [self._cut_text(each.cut) for each in splits]
        cuts = justified(cuts) if max(map(len, cuts)) < _LONGEST_ALIGNED_CUT else cuts
        return ["      " + " ".join(parts) for parts in zip(names, cuts, endings, strict=True)]

    def _description(self, entry: Entry) -> list[str]:
        task, cart = self._model.task, self._cart
        if isinstance(task, Counts):
            events, mean = cart.class_counts[entry.index, 0], entry.risk / entry.weight
            return [
                f"  events={general(events)},  estimated rate={general(entry.answer)} , "
                f"mean deviance={general(mean)} "
            ]
        if not isinstance(task, Classification):
            return [f"  mean={general(entry.answer)}, MSE={general(entry.risk / entry.weight)} "]
        share = cart.node_shares[entry.index]
        name = padded(task.classes[int(entry.answer)], self._class_width)
        loss = entry.risk / (cart.trees.weights[0] * share)
        return [
            f"  predicted class={name}  expected loss={general(loss)}  P(node) ={general(share)}",
            "    class counts: " + " ".join(f"{n:5g}" for n in cart.class_counts[entry.index]),
            "   probabilities: " + " ".join(f"{value:5.3f}" for value in entry.values) + " ",
        ]

    def _sons_line(self, entry: Entry) -> str:
        child = self._cart.trees.records["child"][entry.index]
        left, right = self._cart.trees.counts[child : child + 2]
        line = f"  left son={2 * entry.id} ({left} obs) right son={2 * entry.id + 1} ({right} obs)"
        rest = entry.n - left - right
        if rest == 1:
            return line + ", 1 observation remains"
        return f"{line}, {rest} observations remain" if rest else line

    def node_lines(self, entry: Entry) -> list[str]:
        head = f"Node number {entry.id}: {entry.n} observations"
        if entry.is_leaf:
            return [head, *self._description(entry)]
        primaries = [each for each in self._candidates[entry.index] if each.role != "surrogate"]
        surrogates = self._candidates[entry.index][len(primaries) :]
        improves = signif_column(each.improve for each in primaries)
        endings = [
            f"improve={text}, ({entry.n - each.count} missing)"
            for each, text in zip(primaries, improves, strict=True)
        ]
        complexity = signif_column([self._cart.complexity[entry.index]])[0]
        lines = [f"{head},    complexity param={complexity}", *self._description(entry)]
        lines += [
            self._sons_line(entry),
            "  Primary splits:",
            *self._split_lines(primaries, endings),
        ]
        if surrogates:
            agree = r_format.column(r_format.round_half(each.agree, 3) for each in surrogates)
            adjusted = r_format.column(r_format.round_half(each.adj, 3) for each in surrogates)
            endings = [
                f"agree={a}, adj={b}, ({each.count} split)"
                for each, a, b in zip(surrogates, agree, adjusted, strict=True)
            ]
            lines += ["  Surrogate splits:", *self._split_lines(surrogates, endings)]
        return lines


def cart_summary_blocks(
    model: Model,
    cart: Cart,
    entries: list[Entry],
    candidates: list[list[Candidate]],
    importance: dict[str, float],
) -> list[Block]:
    lines = ["  " + n_line(model), "", *cp_lines(cart, 7)]
    total = sum(importance.values())
    percents = {name: int(np.round(100 * score / total)) for name, score in importance.items()}
    if shown := {name: str(percent) for name, percent in percents.items() if percent}:
        lines += ["", "Variable importance", *r_format.named_vector([*shown], [*shown.values()])]
    summary = _Summary(model, cart, candidates)
    for entry in entries:
        lines += ["", *summary.node_lines(entry)]
    headings = ("Node number", "Variable imp")
    return [Listing([[(x, "bold" if x.startswith(headings) else "")] for x in [*lines, ""]])]
