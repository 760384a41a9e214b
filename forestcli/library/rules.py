"""A model boiled down to an if-then list."""

from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import Reading, checked
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.arrays import Columns
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.explain.rules.pipeline import Pipeline
    from forestcli.library.fitted import FittedModel
    from forestcli.model.model import Model
    from forestcli.model.rule_list import RuleList
    from forestcli.view.page import Block

_MOST_STAGE_ROWS = 200_000  # thousands of terms hold a bit for each


@checked
def rules(
    fitted: "FittedModel",
    data: "Data | Dataset | None" = None,
    *,
    stage: str | None = None,
    segments: bool = False,
    class_: str | None = None,
    max_rules: int | None = None,
    max_len: int | None = None,
    save: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """Boil a forest down to a short if-then list. A tree's rules are its leaves."""
    if segments:
        refuse_options("is for the list, not --segments. Drop one of them", stage=stage, save=save)
        return _segments(fitted, data, reading, class_, max_rules, max_len, seed)
    refuse_options("chooses the outcome for --segments. Add that, or drop it", class_=class_)
    if stage:
        refuse_options("stores the final list. Drop it, or drop --stage", save=save)
    if stage not in (None, "selected"):
        refuse_options(
            f"limits the final list, not the {stage} stage. Drop it", max_rules=max_rules
        )
    if save is not None:
        fitted.session.store.prepare(save)
    rows = _measured_rows(fitted, data, reading)
    pipeline = _pipeline(fitted, rows, max_rules, max_len, seed)
    if stage:
        return _stage(fitted, pipeline, stage, rows, seed)
    listed = _as_model(fitted, pipeline)
    if save is not None:
        listed.save(save)
    return _compared(fitted, listed.model, rows, on_training=data is None)


@checked
def rule_list(
    fitted: "FittedModel",
    *,
    max_rules: int | None = None,
    max_len: int | None = None,
    seed: int = 0,
) -> "FittedModel":
    """The list that rules prints, as a model of its own, not yet stored."""
    return _as_model(fitted, _pipeline(fitted, fitted.training().data, max_rules, max_len, seed))


def _measured_rows(
    fitted: "FittedModel", data: "Data | Dataset | None", reading: Reading
) -> "Dataset":
    rows = fitted.rows(data, reading, with_target=True)
    if data is not None and rows is not data:  # the report reads its own, and has warned of them
        fitted.warn_of_training_rows(rows, "the figures are too good")
    return rows


def _pipeline(
    fitted: "FittedModel", rows: "Dataset", max_rules: int | None, max_len: int | None, seed: int
) -> "Pipeline":
    from forestcli.explain.rules.pipeline import Pipeline
    from forestcli.model.model import Training

    if fitted.model.tree_model.kind == "tree":
        reason = "is for forests. A tree's rules are its leaves, so prune it"
        refuse_options(reason, max_rules=max_rules, max_len=max_len)
    training = fitted.kept_training() or Training(rows)
    return Pipeline(fitted.model, training, max_rules, max_len, seed, fitted.workers)


def _as_model(fitted: "FittedModel", pipeline: "Pipeline") -> "FittedModel":
    from dataclasses import replace

    training = fitted.kept_training()
    if training:
        training = replace(training, bags=None)
    return fitted.derived(pipeline.rule_list(), training, "rules")


def _table(model: "Model", listed: "RuleList") -> "Columns":
    from forestcli.explain.rules.measure import Measured

    return Measured(listed.rules, listed.freq, listed.err, listed.predicted).table(model)


def _compared(fitted: "FittedModel", listed: "Model", rows: "Dataset", on_training: bool) -> Result:
    from forestcli.explain.rules.pipeline import compare, with_rules
    from forestcli.model.rule_list import RuleList
    from forestcli.view.page import Heading, Prose
    from forestcli.view.pages.rules import comparison_facts, rules_table

    source, where = fitted.model, f"on {len(rows):,} training rows"
    assert isinstance(listed.predictor, RuleList)
    if not on_training:
        listed = with_rules(source, listed.predictor, rows)
        where = f"on the {len(rows):,} rows given"
        if not fitted.kept_training():
            where += ", which the list was built on"
    assert isinstance(listed.predictor, RuleList)
    table = _table(listed, listed.predictor)
    if source.predictor.kind == "tree" and listed.predictor.freq[-1] == 0:
        table = {name: column[:-1] for name, column in table.items()}  # no row needs the else rule
    found = compare(listed, source, rows, fitted.workers)
    details: dict[str, Any] = {
        "model": fitted.label,
        "estimated_loss": listed.predictor.estimated_loss,
        "list_loss": found.list_loss,
        "agreement": found.agreement,
        "measured": where,
        "source_loss": found.source_loss,
        "source_measured": where,
    }
    if on_training and source.oob:
        details["source_loss"] = source.oob.loss
        how = source.held_out_names[1].replace("-", " ")
        details["source_measured"] = f"{how}, on {source.oob.rows:,} training rows"

    def layout() -> "list[Block]":
        blocks: list[Block] = [
            Heading(f"{fitted.label}: rules for {source.task.target}"),
            rules_table(source.task, table),
            comparison_facts(source, details, on_training),
        ]
        if source.trees.has_surrogates and found.agreement < 1 - 1e-9:
            note = "Where the tree asks its surrogates, these rules follow the larger branch."
            blocks.append(Prose(note))
        return blocks

    return Result(table, layout, details)


def _stage(
    fitted: "FittedModel", pipeline: "Pipeline", stage: str, rows: "Dataset", seed: int
) -> Result:
    from forestcli.explain.rules.patterns import frequent_patterns, in_thirds, patterns_table
    from forestcli.model.task import Classification
    from forestcli.view.page import Heading
    from forestcli.view.pages.rules import rules_table

    model, sample = fitted.model, rows.sample(_MOST_STAGE_ROWS, seed)
    if len(sample) < len(rows):
        fitted.note(f"This is measured on a sample of {len(sample):,} rows.")
    candidates = pipeline.selected() if stage == "selected" else pipeline.extracted()
    found = pipeline.measured(candidates, sample, prune=stage == "pruned")
    if stage == "patterns":
        title, labels, classes = "frequent patterns", found.pred, model.schema.classes
        if not isinstance(model.task, Classification):
            labels, classes = in_thirds(found.pred, sample.targets)
        table = patterns_table(model.schema, frequent_patterns(found.rules, labels), classes)
    else:
        title = f"{stage} rules, each measured alone on {len(sample):,} rows"
        table = found.table(model)
    return Result(
        table, lambda: [Heading(f"{fitted.label}: {title}"), rules_table(model.task, table)]
    )


def _segments(
    fitted: "FittedModel",
    data: "Data | Dataset | None",
    reading: Reading,
    class_: str | None,
    most: int | None,
    max_len: int | None,
    seed: int,
) -> Result:
    from forestcli.explain.rules import segments
    from forestcli.explain.rules.estimate import stand_in
    from forestcli.view.pages.rules import segments_page

    model, task, workers = fitted.model, fitted.model.task, fitted.workers
    rows, training = _measured_rows(fitted, data, reading), fitted.kept_training()
    output = segments.outcome(task) if class_ is None else task.class_number(class_)
    if data is not None and training:
        where = f"on the {len(rows):,} rows given"
        if model.trees.has_surrogates:
            model, training = stand_in(model, training.data, seed, workers)
    else:
        if rows.n_units < 2:
            raise UsageError("Segments are chosen on some rows and measured on others. Add rows.")
        # The model has seen every row, so a forest that has not must do the choosing.
        held = rows.deal_folds(2, seed) == 0
        model, training = stand_in(
            model, rows.take(~held).sample(segments.MOST_ROWS, seed), seed, workers
        )
        rows = rows.take(held)
        where = f"on {len(rows):,} rows that had no part in choosing them"
    limits = most or segments.MAX_SEGMENTS, max_len or segments.MAX_LEN
    chosen = segments.find_segments(model, training, output, *limits, seed, workers)
    found = segments.Segments.measured(chosen, rows, task.observed(rows.targets, output))
    table = found.table(model.schema)
    details = {
        "model": fitted.label,
        "outcome": task.output_name(output),
        "overall_rate": found.overall_rate,
        "measured": where,
    }
    return Result(table, lambda: segments_page(table, details), details)


def stored_list(fitted: "FittedModel", listed: "RuleList") -> Result:
    from forestcli.view.pages.common import model_heading
    from forestcli.view.pages.rules import rules_table, stored_list_note

    model, table = fitted.model, _table(fitted.model, listed)
    heading, note = model_heading(model, fitted.label), stored_list_note(model, listed)
    details = {"model": fitted.label, "estimated_loss": listed.estimated_loss}
    return Result(table, lambda: [heading, rules_table(model.task, table), note], details)
