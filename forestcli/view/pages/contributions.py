"""Why rows got their predictions: waterfalls for a few, and tables for many."""

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.explain.batches import Explained
from forestcli.explain.contributions import contribution_name
from forestcli.explain.reasons import reason_texts
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction
from forestcli.view.figures import aligned, digits_to_tell_apart, rounded
from forestcli.view.page import Bars, Block, Heading, Table

_MOST_STEPS, _REASONS = 12, 3


def _shown(model: Model, part: Explained, prediction: Prediction) -> tuple[Ints, Floats]:
    """Per row, the one output to show, and its amounts."""
    outputs = (
        np.full(len(part.rows), part.outputs[0])
        if len(part.outputs) == 1
        else model.task.explained_outputs(prediction)
    )
    return outputs, part.amounts[np.arange(len(outputs)), outputs - part.outputs[0]]


def _waterfall(model: Model, title: str, output: int, cells: list[str], amounts: Floats) -> Table:
    order = [i for i in np.argsort(-np.abs(amounts[1:]), kind="stable") if amounts[i + 1]]
    shown, rest = order[:_MOST_STEPS], order[_MOST_STEPS:]
    names = [f"{model.schema.names[i]} = {cells[i]}" for i in shown]
    steps = amounts[1:][shown]
    if rest:
        names.append(f"{len(rest):,} more")
        steps = np.append(steps, amounts[1:][rest].sum())
    totals = amounts[0] + np.append(0, np.cumsum(steps))
    names, ends = ["baseline", *names, "prediction"], np.append(totals, totals[-1])
    texts = zip(
        names,
        ["", *aligned(steps, 3, signed=True), ""],
        aligned(ends, digits_to_tell_apart(ends, 4)),
        strict=True,
    )
    bars = Bars(title, contribution_name(model, output), names, ends, np.append(totals[0], totals))
    return Table(["", "effect", "total"], list(map(list, texts)), "<>>", bars)


def waterfalls(model: Model, part: Explained, prediction: Prediction) -> list[Block]:
    blocks: list[Block] = []
    for i, (output, amounts) in enumerate(zip(*_shown(model, part, prediction), strict=True)):
        kept = "".join(f", {name} {series[i]}" for name, series in part.kept.items())
        verdict = ""
        if isinstance(model.task, Classification):
            verdict = f"{model.task.classes[prediction.answers[i]]}, with "
        title = (
            f"Row {part.rows[i]}{kept}: {verdict}{model.task.output_name(output)} = "
            f"{rounded(prediction.scores[i, output], 5)}"
        )
        cells = [(series[i] or "").strip() or "NA" for series in part.cells]
        blocks += [Heading(title), _waterfall(model, title, output, cells, amounts)]
    return blocks


def reasons_table(model: Model, part: Explained, prediction: Prediction) -> Table:
    outputs, amounts = _shown(model, part, prediction)
    scores = prediction.scores[np.arange(len(outputs)), outputs]
    totals = aligned(scores, digits_to_tell_apart(scores, 4))
    if isinstance(model.task, Classification):
        totals = [
            f"{model.task.output_name(output)} {total}"
            for output, total in zip(outputs, totals, strict=True)
        ]
    reasons = zip(*reason_texts(model, part.values, amounts[:, 1:], _REASONS), strict=True)
    kept = [[str(cell or "") for cell in series] for series in part.kept.values()]
    columns = [
        map(str, part.rows),
        *kept,
        totals,
        aligned(amounts[:, 0]),
        ("  ".join(filter(None, some)) for some in reasons),
    ]
    heads = ["row", *part.kept, "prediction", "baseline", "largest contributions"]
    if link := model.tree_model.additive.link:
        heads[-2] = f"baseline {link.scale}"
    return Table(heads, list(map(list, zip(*columns, strict=True))), ">" + "<" * len(kept) + ">>w")
