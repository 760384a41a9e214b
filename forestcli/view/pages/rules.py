"""Rules, rule lists and patterns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from forestcli.arrays import Floats
from forestcli.explain.rules.measure import Measured
from forestcli.explain.rules.patterns import Pattern
from forestcli.explain.rules.pipeline import Comparison
from forestcli.model.model import Model
from forestcli.model.rule_list import RuleList
from forestcli.view.conditions import rule_length, rule_text
from forestcli.view.figures import aligned, digits_to_tell_apart, percent, rounded
from forestcli.view.page import Block, Column, Heading, Page, Prose, Table, facts
from forestcli.view.pages.common import loss_name, loss_text, model_heading


def _page(heading: Heading, table: dict[str, Column], texts: dict[str, list[str]]) -> Page:
    """texts has the rounded forms of some of the table's columns."""
    cells = [texts.get(head) or [str(cell) for cell in column] for head, column in table.items()]
    align = "".join({"condition": "w", "pred": "<"}.get(head, ">") for head in table)
    return Page(
        [heading, Table(list(table), list(map(list, zip(*cells, strict=True))), align)], table
    )


def rules_page(model: Model, heading: Heading, found: Measured) -> Page:
    classes = model.schema.classes
    table: dict[str, Column] = {
        "rule": list(range(1, len(found.rules) + 1)),
        "len": [rule_length(rule) for rule in found.rules],
        "freq": found.freq,
        "err": found.err,
        "condition": [rule_text(model.schema, rule) for rule in found.rules],
        "pred": [classes[int(label)] for label in found.pred] if classes else found.pred,
    }
    texts = {
        "freq": _shares(found.freq),
        "err": _shares(found.err) if classes else aligned(found.err),
    }
    return _page(
        heading,
        table,
        texts
        if classes
        else {**texts, "pred": aligned(found.pred, digits_to_tell_apart(found.pred, 4))},
    )


def _shares(values: Floats) -> list[str]:
    return ["-" if np.isnan(value) else f"{value:.3f}" for value in values]


def patterns_page(model: Model, label: str, patterns: list[Pattern], names: Sequence[str]) -> Page:
    support, confidence = np.array([(p.support, p.confidence) for p in patterns]).reshape(-1, 2).T
    table: dict[str, Column] = {
        "rule": list(range(1, len(patterns) + 1)),
        "len": [len(pattern.terms) for pattern in patterns],
        "support": support,
        "confidence": confidence,
        # Not merged, because a pattern is a set of the forest's own terms.
        "condition": [
            " and ".join(rule_text(model.schema, [term]) for term in p.terms) for p in patterns
        ],
        "pred": [names[pattern.label] for pattern in patterns],
    }
    return _page(
        Heading(f"{label}: frequent patterns"),
        table,
        {"support": _shares(support), "confidence": _shares(confidence)},
    )


def _list_page(listed: Model, heading: Heading, of_leaves: bool = False) -> Page:
    rules = listed.predictor
    assert isinstance(rules, RuleList)
    predictions = rules.labels.astype(float) if listed.schema.classes else rules.values[:, 0]
    found = Measured([tuple(rule) for rule in rules.rules], rules.freq, rules.err, predictions)
    if of_leaves and rules.freq[-1] == 0:
        found = found.take(np.arange(len(predictions)) < len(predictions) - 1)
    return rules_page(listed, heading, found)


def stored_list_page(listed: Model, label: str) -> Page:
    page = _list_page(listed, model_heading(listed, label))
    note = Prose(
        "A row takes the first rule that it matches. "
        f"freq and err are on the {listed.origin.rows:,} training rows."
    )
    return replace(page, blocks=[*page.blocks, note], extra={"model": label})


def list_page(
    listed: Model,
    source: Model,
    label: str,
    comparison: Comparison,
    rows_name: str,
    on_training: bool,
) -> Page:
    heading = Heading(f"{label}: rules for {source.schema.target.name}")
    page = _list_page(listed, heading, of_leaves=source.kind == "tree")
    where, loss, kind = f"on {comparison.rows:,} {rows_name}", loss_name(source), source.kind
    source_loss, source_where = comparison.source_loss, where
    if on_training and source.oob:
        source_loss = source.oob.loss
        source_where = f"out of bag, on {source.oob.rows:,} training rows"
    agreement = (
        percent(comparison.agreement)
        if source.schema.classes
        else f"R² {rounded(comparison.agreement, 3)}"
    )
    blocks: list[Block] = [
        facts(
            [
                (
                    f"List {loss}",
                    loss_text(source, comparison.list_loss),
                    where + ", so optimistic" * on_training,
                ),
                (f"Agreement with the {kind}", agreement, where),
                (f"{kind.capitalize()} {loss}", loss_text(source, source_loss), source_where),
            ]
        )
    ]
    if source.cart and comparison.agreement < 1 - 1e-9:
        blocks.append(
            Prose("Where the tree asks its surrogates, these rules follow the larger branch.")
        )
    extra = {
        "model": label,
        "list_loss": comparison.list_loss,
        "agreement": comparison.agreement,
        "measured": where,
    }
    return replace(
        page,
        blocks=[*page.blocks, *blocks],
        extra=extra | {"source_loss": source_loss, "source_measured": source_where},
    )
