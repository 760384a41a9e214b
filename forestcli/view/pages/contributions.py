"""Why rows got their predictions: waterfalls for a few, and tables for many."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.explain.amounts import link_scale, total_name
from forestcli.explain.batches import Explained
from forestcli.explain.reasons import largest
from forestcli.model.model import Model
from forestcli.model.task import Classification, Prediction
from forestcli.view.figures import aligned, digits_to_tell_apart, rounded
from forestcli.view.page import Bars, Block, Heading, Table, rows_of

_MOST_STEPS, _REASONS, _ROWS_PER_TABLE = 12, 3, 10_000


class _Row(NamedTuple):
    labels: list[str]  # its number, and the kept cells
    output: int
    score: float
    baseline: float
    reasons: str


def _shown(model: Model, part: Explained, prediction: Prediction) -> tuple[Ints, Floats]:
    """Per row, the one output to show, and its amounts."""
    if len(part.outputs) == 1:
        outputs = np.full(len(part.rows), part.outputs[0])
    else:
        outputs = model.task.explained_outputs(prediction)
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
    effects, running = aligned(steps, 3, signed=True), aligned(ends, digits_to_tell_apart(ends, 4))
    rows = rows_of(names, ["", *effects, ""], running)
    starts, figures = np.append(totals[0], totals), [running[0], *effects, running[-1]]
    bars = Bars(title, total_name(model, output), names, ends, starts, figures=figures)
    return Table(["", "effect", "total"], rows, "<>>", bars)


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


def _row_facts(model: Model, part: Explained, prediction: Prediction) -> Iterator[_Row]:
    outputs, amounts = _shown(model, part, prediction)
    scores, effects = prediction.scores[np.arange(len(outputs)), outputs], amounts[:, 1:]
    reasons = largest(model, part.values, effects, np.abs(effects), _REASONS, as_text=True)
    texts = ("  ".join(filter(None, some)) for some in zip(*reasons, strict=True))
    labels = (
        [str(row), *(cell or "" for cell in kept)]
        for row, *kept in zip(part.rows, *part.kept.values(), strict=True)
    )
    return map(_Row, labels, outputs, scores, amounts[:, 0], texts)


def _reasons_table(model: Model, heads: list[str], rows: list[_Row]) -> Table:
    scores = [row.score for row in rows]
    totals = aligned(scores, digits_to_tell_apart(scores, 4))
    baselines, lines = aligned(row.baseline for row in rows), []
    for row, total, baseline in zip(rows, totals, baselines, strict=True):
        if isinstance(model.task, Classification):
            total = f"{model.task.output_name(row.output)} {total}"
        lines.append([*row.labels, total, baseline, row.reasons])
    return Table(heads, lines, ">" + "<" * (len(heads) - 4) + ">>w")


def reasons_tables(model: Model, parts: Iterable[tuple[Explained, Prediction]]) -> Iterator[Table]:
    """One table, in long runs so that it can stream. Only the first has a header."""
    heads: list[str] = []
    rows: list[_Row] = []
    for part, prediction in parts:
        if not heads:
            baseline = f"baseline {link_scale(model) or ''}".strip()
            heads = ["row", *part.kept, "prediction", baseline, "largest contributions"]
        rows += _row_facts(model, part, prediction)
        if len(rows) >= _ROWS_PER_TABLE:
            yield _reasons_table(model, heads, rows)
            heads, rows = [" " * len(head) for head in heads], []
    if rows:
        yield _reasons_table(model, heads, rows)
