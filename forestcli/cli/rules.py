from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from forestcli.cli.options import (
    Common,
    DataOption,
    ModelName,
    Printing,
    Reading,
    Seed,
    refuse_options,
)

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.explain.rules.pipeline import Pipeline
    from forestcli.model.stored import Stored
    from forestcli.view.page import Page

_MOST_STAGE_ROWS = 200_000  # thousands of terms hold a bit for each


def run(
    model: ModelName,
    reading: Reading,
    output: Printing,
    session: Common,
    stage: Annotated[
        Literal["extracted", "pruned", "selected", "patterns"] | None,
        Option(help="Print an earlier stage instead of the list."),
    ] = None,
    max_rules: Annotated[
        int | None,
        Option(
            min=1,
            max=200,
            metavar="N",
            help="The most rules, the else rule included. [default: 25]",
        ),
    ] = None,
    max_len: Annotated[
        int | None,
        Option(min=1, max=10, metavar="N", help="The most terms in a rule. [default: 6]"),
    ] = None,
    save: Annotated[str | None, Option(metavar="NAME", help="Store the list as a model.")] = None,
    data: DataOption = None,
    seed: Seed = 0,
) -> None:
    """Boil a forest down to a short if-then list. A tree's rules are its leaves.

    Example: forestcli rules iris --max-rules 5 --save iris-rules
    """
    from forestcli.data.source import source_name
    from forestcli.explain.rules.pipeline import Pipeline, compare, remeasured
    from forestcli.model.model import Training
    from forestcli.view.pages.rules import list_page

    stored = session.store.load(model)
    source, workers = stored.model, session.workers
    if source.kind == "tree":
        refuse_options(
            "is for forests. A tree's rules are its leaves, so prune it",
            max_rules=max_rules,
            max_len=max_len,
        )
    if stage:
        refuse_options("stores the final list. Drop it, or drop --stage", save=save)
    if stage not in (None, "selected"):
        refuse_options(
            f"limits the final list, not the {stage} stage. Drop it", max_rules=max_rules
        )
    if save is not None:
        session.store.prepare(save)
    rows = session.rows(stored, data, reading, with_target=True)
    training = stored.kept_training or Training(rows)
    pipeline = Pipeline(source, training.data, max_rules, max_len, seed, workers)
    if stage:
        output.emit(_stage_page(stored, pipeline, stage, rows, seed), session.talk)
        return
    listed = pipeline.rule_list()
    if save is not None:
        session.save(
            save,
            listed,
            Training(training.data, holdout=training.holdout) if stored.has_training else None,
        )
    rows_name = "training rows" if data is None else f"rows of {source_name(data)}"
    if data is not None:
        listed = replace(listed, predictor=remeasured(listed, rows))
        rows_name += "" if stored.has_training else ", which the list was built on"
    page = list_page(
        listed,
        source,
        stored.version.label,
        compare(listed, source, rows, workers),
        rows_name,
        data is None,
    )
    output.emit(page, session.talk)


def _stage_page(stored: Stored, pipeline: Pipeline, stage: str, rows: Dataset, seed: int) -> Page:
    from forestcli.explain.rules.patterns import frequent_patterns, in_thirds
    from forestcli.view.page import Heading
    from forestcli.view.pages.rules import patterns_page, rules_page

    model, label, sample = stored.model, stored.version.label, rows.sample(_MOST_STAGE_ROWS, seed)
    found = pipeline.measured(
        pipeline.selected() if stage == "selected" else pipeline.extracted(),
        sample,
        stage == "pruned",
    )
    if stage == "patterns":
        labels, names = (
            (found.pred, model.schema.classes)
            if model.schema.classes
            else in_thirds(found.pred, sample.targets)
        )
        page = patterns_page(model, label, frequent_patterns(found.rules, labels), names)
    else:
        page = rules_page(
            model,
            Heading(f"{label}: {stage} rules, each measured alone on {len(sample):,} rows"),
            found,
        )
    return replace(
        page,
        warnings=[f"This is measured on a sample of {len(sample):,} rows."]
        * (len(sample) < len(rows)),
    )
