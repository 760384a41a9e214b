"""The report's own tables: what drives predictions, and where they are weakest."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from forestcli.arrays import Columns
from forestcli.data.schema import Column
from forestcli.explain.amounts import link_scale
from forestcli.explain.columns import left_out_notes
from forestcli.explain.drivers import Driver
from forestcli.explain.importance import Leaders
from forestcli.model.model import Model
from forestcli.phrases import counted, listed
from forestcli.score.breakdown import FEWEST_ROWS
from forestcli.score.evaluation import Evaluation
from forestcli.score.standing import WeakSegment, mean_miss
from forestcli.view.figures import aligned, digits_to_tell_apart, percent, rounded
from forestcli.view.formats import records
from forestcli.view.page import Bars, Block, Heading, Prose, Table, rows_of
from forestcli.view.pages.evaluation_plots import calibration_chart, gain_chart
from forestcli.view.screen import shortened

SMALLEST_GROUP = 5  # the mean of fewer rows would say too much of each
_LARGEST_LOG, _MOST_NAMES = 50, 100


def _segment_text(column: Column, name: str) -> str:
    if column.kind == "category" or not name.startswith("["):
        return shortened(name, 40)
    ends = list(dict.fromkeys(name[1:-1].split(", ")))
    if all(end.isdigit() for end in ends) and len(ends[-1]) > 4:  # so not years
        ends = [f"{int(end):,}" for end in ends]
    return " to ".join(ends)


def _subject(model: Model, output: int) -> str:
    task = model.task
    if not task.n_classes:
        return task.output_name(output)
    return f"the chance that {task.target} is {task.output_subject(output)}"


def _effect(model: Model, amount: float) -> str:
    if link_scale(model):
        return f"\N{MULTIPLICATION SIGN}{rounded(np.exp(min(amount, _LARGEST_LOG)), 3)}"
    if model.task.n_classes:
        return f"{100 * amount:+.1f} points"
    return aligned([amount], 3, signed=True)[0]


def _effect_meaning(model: Model) -> str:
    if scale := link_scale(model):
        what = {"log": "prediction", "log-odds": "odds"}.get(scale, "class's score")
        return f"what the feature multiplies the {what} by"
    unit = ", in percentage points" if model.task.n_classes else ""
    return f"what the feature adds to the prediction{unit}"


def _direction(driver: Driver) -> str:
    if driver.column.kind == "category":
        return "depends on which"
    if not driver.trend:
        return "no single direction" if driver.trend == 0 else "-"
    more = "higher" if driver.column.kind == "number" else "later"
    return f"▲ {more} raises it" if driver.trend > 0 else f"▼ {more} lowers it"


def _extreme(model: Model, driver: Driver, sign: int) -> str:
    if not (sign * driver.means > 0).any():
        return "-"
    at = (sign * driver.means).argmax()
    name = _segment_text(driver.column, driver.segments[at])
    return f"{name} ({_effect(model, driver.means[at])})"


def driver_blocks(model: Model, drivers: Sequence[Driver]) -> list[Block]:
    if not drivers:
        return [Heading("What drives it"), Prose("No feature clearly improves its predictions.")]
    columns = {"feature": [driver.column.name for driver in drivers]}
    title = f"What drives {_subject(model, drivers[0].output)}"
    if len({driver.output for driver in drivers}) > 1:
        title = "What drives the chance of each class"
        columns["class most affected"] = [model.task.output_subject(d.output) for d in drivers]
    columns["direction"] = list(map(_direction, drivers))
    columns["raises it most"] = [_extreme(model, driver, 1) for driver in drivers]
    columns["lowers it most"] = [_extreme(model, driver, -1) for driver in drivers]
    note = (
        f"The most important comes first. In brackets is {_effect_meaning(model)}, on average for "
        "those rows. These are patterns in the data, and need not be causes."
    )
    return [Heading(title), Table.of(columns, "w" * len(columns)), Prose(note)]


def _bar_table(label: str, names: list[str], texts: list[str], bars: Bars) -> Table:
    return Table(["feature", label], rows_of(names, texts), "<>", bars)


def reliance_blocks(model: Model, leaders: Leaders) -> list[Block]:
    names, largest = [model.schema.names[f] for f in leaders.features.tolist()], leaders.scores[0]
    if largest <= 0:
        return [Prose("The model relies on no feature.")]
    note, errors = "How much each feature's splits improved the fit to the training rows.", None
    if leaders.errors is not None:
        note = "How much worse the model gets when a feature is shuffled, with its standard error."
        errors = leaders.errors / largest
    bars = Bars("", "", names, leaders.scores / largest, errors=errors)
    texts = [f"{100 * share:z.0f}" for share in bars.ends]
    return [
        Heading("What the model relies on"),
        Prose(f"{note} The largest is 100."),
        _bar_table("importance", names, texts, bars),
    ]


def contribution_blocks(model: Model, drivers: Sequence[Driver], rows: int) -> list[Block]:
    drivers = sorted(drivers, key=lambda driver: -driver.size)
    names, sizes = [d.column.name for d in drivers], np.array([d.size for d in drivers])
    texts = [_effect(model, size).removeprefix("+") for size in sizes]
    note = f"The usual size, up or down, of {_effect_meaning(model)}, over {counted(rows, 'row')}."
    return [
        Heading("How far each feature moves a prediction"),
        Prose(note),
        _bar_table("contribution", names, texts, Bars("", "", names, sizes)),
    ]


def performance_plots(evaluation: Evaluation) -> list[list[Block]]:
    """Each with a word on how to read it."""
    if len(evaluation.data) < SMALLEST_GROUP:
        return []
    note = (
        "Each point is a band of rows with similar predictions, with its 95% interval. "
        "On the dotted line, predictions are right on average."
    )
    parts: list[list[Block]] = [[calibration_chart(evaluation), Prose(note)]]
    if evaluation.task.positive is not None and evaluation.ranking.has_both:
        name = evaluation.task.positive_name
        note = (
            f"Going through the rows from the highest probability down, how soon those that are "
            f"{name} are found."
        )
        parts.append([gain_chart(evaluation), Prose(note)])
    return parts


def weak_segment_blocks(overall: Evaluation, segments: Sequence[WeakSegment]) -> list[Block]:
    title = Heading("Where it is least accurate")
    if not segments:
        return [title, Prose(f"No segment of {FEWEST_ROWS} rows or more does worse than the rest.")]
    names = [
        f"{s.column.name}: {_segment_text(s.column, s.name)}{'' if s.is_clear else ' *'}"
        for s in segments
    ]
    parts = [*(segment.evaluation for segment in segments), overall]
    task, biases = overall.task, [part.bias() for part in parts]
    columns = {"segment": [*names, "all rows"], "rows": [f"{len(p.data):,}" for p in parts]}
    figures = {"wrong" if task.n_classes else "average miss": list(map(mean_miss, parts))}
    if biases[0]:
        figures |= {name: [bias[name] for bias in biases] for name in ("actual", "predicted")}
    for head, values in figures.items():
        columns[head] = list(map(percent, values)) if task.n_classes else aligned(values, 3)
    note = f"The worst segment of each leading feature, among those of {FEWEST_ROWS} rows or more."
    if task.positive_name:
        note += f" Actual and predicted are shares of {task.positive_name}."
    elif biases[0]:
        note += f" Actual and predicted are means of {task.target}."
    if not all(segment.is_clear for segment in segments):
        note += " * Chance could explain this one."
    return [title, Table.of(columns, "w" + ">" * (len(columns) - 1)), Prose(note)]


def column_blocks(model: Model) -> list[Block]:
    schema = model.schema
    names = [schema.names[feature] for feature in schema.inputs]
    notes = [f"Used: {listed(names, _MOST_NAMES)}"]
    notes += left_out_notes(model.origin.left_out, _MOST_NAMES)
    return [Heading("Columns"), *(Prose(f"{note}.") for note in notes)]


def rule_blocks(model: Model, table: Columns, most: int) -> list[Block]:
    task, n_rules = model.task, len(table["condition"])
    sizes = np.array(table["freq"]) * model.origin.rows
    shown = np.flatnonzero(sizes > SMALLEST_GROUP - 0.5)[:most]
    conditions, answers, shares, losses = (
        [table[head][rule] for rule in shown] for head in ("condition", "pred", "freq", "err")
    )
    columns = {"if": list(conditions), "then": list(map(str, answers))}
    columns["rows"] = list(map(percent, shares))
    if task.n_classes:
        columns["wrong"] = list(map(percent, losses))
    else:
        columns["then"] = aligned(answers, digits_to_tell_apart(answers, 3))
        if task.is_plain:
            columns["typical miss (RMSE)"] = aligned(np.sqrt(losses), 3)
    blocks: list[Block] = [Table.of(columns, "w" + ">" * (len(columns) - 1))]
    if len(shown) < n_rules:
        blocks.append(
            Prose(f"These are {len(shown)} of the {n_rules:,} rules; `forestcli rules` has all.")
        )
    return blocks


def high_segment_blocks(model: Model, table: Columns, figures: dict[str, Any]) -> list[Block]:
    """Of `rules --segments`, for two classes."""
    name = model.task.output_subject(model.task.reported_outputs[0])
    if not len(table["rule"]):
        return [Prose(f"No group of rows is {name} more often than chance would explain.")]
    rows = [
        [row["condition"], percent(row["freq"]), percent(row["rate"]), lift]
        for row, lift in zip(records(table), aligned(table["lift"], 2), strict=True)
    ]
    lead = (
        f"Groups of rows that are {name} most often, against {percent(figures['overall_rate'])} "
        f"overall. They may overlap, and are measured {figures['measured']}."
    )
    return [Prose(lead), Table(["if", "rows", name, "times the average"], rows, "w>>>")]
