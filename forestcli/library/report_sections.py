"""Gather the report's sections from the other commands. None of them may show a single row."""

from dataclasses import replace

import numpy as np

from forestcli.data.dataset import Dataset
from forestcli.data.reader import Data
from forestcli.explain.drivers import Driver, drivers
from forestcli.explain.importance import leaders
from forestcli.explain.rules.pipeline import MAX_RULES
from forestcli.explain.sampling import Sampling
from forestcli.explain.summary import summarise
from forestcli.learn.held_out import has_held_out_prediction
from forestcli.library.fitted import FittedModel
from forestcli.library.interact import pairs_among
from forestcli.library.judged import from_model
from forestcli.library.options import Reading, refuse_reading
from forestcli.library.session import Listener
from forestcli.model.cart import Cart
from forestcli.model.model import Training
from forestcli.model.predictor import TreeModel
from forestcli.model.task import Classification, Task
from forestcli.score.standing import constant, weakest_segments
from forestcli.view.figures import percent
from forestcli.view.page import Block, Diagram, Heading, Page, Panels, Prose
from forestcli.view.pages import evaluation as evaluation_pages
from forestcli.view.pages import findings
from forestcli.view.pages.brief import Tested, brief

_DRIVERS, _PLOTTED, _PAIRED, _LISTED, _SEGMENTS, _RULES = 5, 6, 4, 12, 6, 30
_MOST_CLASSES = 12  # beyond it, explanations speak of the commonest
_RARE = 0.25
_FIRST_MATCH = "A row takes the first rule that it matches."
_MOST_SUMMARISED_ROWS, _DRAWN_DEPTH = 2_000, 3


class _Recorder(Listener):
    """Keeps the commands' messages for the page, and passes their progress on."""

    def __init__(self, listener: Listener) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._listener = listener

    def note(self, text: str) -> None:
        self.notes.append(text)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def progress(self, label: str, done: int, total: int) -> None:
        self._listener.progress(label, done, total)

    def notes_on(self, subject: str) -> list[Block]:
        """Those since the last call, without advice on options that report does not have."""
        notes, self.notes = self.notes, []
        return [Prose(f"{subject}: {note.partition(' --')[0]}") for note in notes]


def sections(fitted: FittedModel, data: Data | None, reading: Reading) -> dict[str, list[Page]]:
    heard = _Recorder(fitted.session.listener)
    fitted = replace(fitted, session=replace(fitted.session, listener=heard))
    model, tested = fitted.model, _tested(fitted, data, reading)
    notes = heard.notes_on("Performance")
    # Explanations use the training rows where those are stored.
    given = tested.evaluation.data if tested and not fitted.kept_training() else None
    rows, class_name = fitted.rows(given, {}), _class_to_explain(fitted)

    top = leaders(model, _rows_to_shuffle(fitted, rows), _LISTED, fitted.workers)
    ranked = top.features.tolist()
    moving, n_summarised = _drivers(fitted, rows, ranked, class_name)
    if top.errors is None:  # a tree's score also credits splits that only stand in for others
        moving.sort(key=lambda driver: -driver.size)
    names = [driver.column.name for driver in moving]
    leading = [driver for driver in moving if driver.feature in top.helpful]
    found = {"Importance": [Page(findings.reliance_blocks(model, top), style="half")]}
    if tested:
        found = {"Performance": _performance(fitted, tested, ranked)} | found
    if moving:
        contributions = findings.contribution_blocks(model, moving, n_summarised)
        found["Importance"].append(Page(contributions, style="half"))
    found["Dependence"] = _dependence(fitted, names, rows, class_name)
    notes += heard.notes_on("Dependence")
    found["Rules"] = _rules(fitted, given)
    notes += heard.notes_on("Rules")
    found["Interactions"] = _interactions(fitted, names, rows, class_name)
    notes += heard.notes_on("Interactions")
    found["Technical details"] = _details(fitted, tested)
    if notes:
        found["Technical details"].append(Page([Heading("Notes"), *notes]))
    summary = brief(model, tested, [*model.origin.warnings, *heard.warnings])
    summary.append(Page(findings.driver_blocks(model, leading[:_DRIVERS])))
    return {"Summary": summary} | found


def _tested(fitted: FittedModel, data: Data | None, reading: Reading) -> Tested | None:
    training = fitted.kept_training()
    if data is None:
        refuse_reading(reading)
        training = fitted.training("Pass --data.")
        if not training.holdout and not has_held_out_prediction(fitted.model, training):
            return None
    judged = from_model(fitted, data, reading)
    baseline = constant(judged.evaluation, training.data if training else judged.evaluation.data)
    return Tested(judged.evaluation, baseline, judged.source, judged.seen if training else None)


def _class_to_explain(fitted: FittedModel) -> str | None:
    task = fitted.model.task
    return task.baseline_name if task.n_classes > _MOST_CLASSES else None


def _rows_to_shuffle(fitted: FittedModel, rows: Dataset) -> Dataset | Training | None:
    """Shuffling the rows that a tree has seen would credit what it only memorised."""
    training = fitted.kept_training()
    if training is None:
        return rows
    if fitted.model.oob:
        return training
    return None if isinstance(fitted.model.predictor, TreeModel) else rows


def _drivers(
    fitted: FittedModel, rows: Dataset, features: list[int], class_name: str | None
) -> tuple[list[Driver], int]:
    model, outputs = fitted.model, fitted.model.task.chosen_outputs(class_name)
    rows = rows.sample(_MOST_SUMMARISED_ROWS, 0)
    summary = summarise(model, rows, outputs, "path", Sampling(), fitted.workers)
    return drivers(summary, model.schema.features, features), summary.rows


def _performance(fitted: FittedModel, tested: Tested, features: list[int]) -> list[Page]:
    evaluation = tested.evaluation
    weakest = weakest_segments(evaluation, fitted.model.schema.features, features)[:_SEGMENTS]
    pages = [Page(blocks, style="half") for blocks in findings.performance_plots(evaluation)]
    segments = findings.weak_segment_blocks(evaluation, weakest)
    return [*pages, Page(segments, style="half" if len(pages) % 2 else "wide")]


def _dependence(
    fitted: FittedModel, names: list[str], rows: Dataset, class_name: str | None
) -> list[Page]:
    number = fitted.model.schema.names.index
    names = [name for name in names if not np.isnan(rows.values[:, number(name)]).all()][:_PLOTTED]
    if not names:
        return [Page([Prose("No feature's value changes the prediction.")])]
    plots, *notes = fitted.pdp(names, data=rows, class_=class_name).blocks
    if isinstance(plots, Panels):
        plots = replace(plots, title="")
    lead = "The average prediction as one feature changes and the others stay as they are."
    return [Page([Prose(lead), plots, *notes])]


def _interactions(
    fitted: FittedModel, names: list[str], rows: Dataset, class_name: str | None
) -> list[Page]:
    if len(names) < 2:
        return [Page([Prose("The model uses fewer than two features, so none interact.")])]
    lead = (
        "Two features interact when the effect of one depends on the other. Strength is how far "
        "that usually moves a prediction, and H² is its share of the pair's joint effect."
    )
    _, table, *_ = pairs_among(fitted, names[:_PAIRED], rows, class_name).blocks
    return [Page([Prose(lead), table])]


def _rules(fitted: FittedModel, rows: Dataset | None) -> list[Page]:
    model, predictor, pages = fitted.model, fitted.model.predictor, list[Page]()
    if not isinstance(predictor, TreeModel):
        listed, lead = fitted.show(), f"The model is this list. {_FIRST_MATCH}"
    elif predictor.kind == "tree":
        pages = _diagram(fitted)
        listed, lead = fitted.rules(rows), "Each rule is one leaf of the tree."
    elif model.task.n_classes > MAX_RULES:
        return [Page([Prose("There are too many classes for a short list of rules.")])]
    elif _has_rare_positive(model.task):
        found = fitted.rules(rows, segments=True)
        return [Page(findings.high_segment_blocks(model, found.table, found.details))]
    else:
        listed = fitted.rules(rows)
        agreement = f"it explains {percent(listed.details['agreement'], 0)} of their variation"
        if model.task.n_classes:
            agreement = f"it gives the same for {percent(listed.details['agreement'], 0)} of rows"
        lead = f"A short list that imitates the model's answers: {agreement}. {_FIRST_MATCH}"
    return [*pages, Page([Prose(lead), *findings.rule_blocks(model, listed.table, _RULES)])]


def _diagram(fitted: FittedModel) -> list[Page]:
    """Of the first levels, down to the first group that is too small to show."""
    trees = fitted.model.trees
    too_small = trees.depths(0)[trees.counts < findings.SMALLEST_GROUP]
    depth = int(too_small.min(initial=_DRAWN_DEPTH + 1)) - 1
    if depth < 1:
        return []
    diagram, *hidden = fitted.show(diagram=True, depth=depth).blocks
    assert isinstance(diagram, Diagram)
    return [Page([replace(diagram, title="The tree's first levels" if hidden else "The tree")])]


def _has_rare_positive(task: Task) -> bool:
    """Then a list would mostly answer with the other class, and say little."""
    if not isinstance(task, Classification) or task.positive is None:
        return False
    return task.shares[task.positive] < _RARE


def _details(fitted: FittedModel, tested: Tested | None) -> list[Page]:
    model, parts = fitted.model, []
    if isinstance(model.predictor, Cart):
        parts.append(fitted.printcp().blocks)
    elif isinstance(model.predictor, TreeModel) and model.predictor.kind != "tree":
        parts.append(fitted.show(plot=model.oob is not None).blocks)
    if tested:
        evaluation, task = tested.evaluation, model.task
        blocks: list[Block] = [
            evaluation_pages.heading(fitted.label, model.schema, evaluation.data, tested.source),
            evaluation_pages.metrics_table(model.predictor.kind, evaluation, {}),
        ]
        if isinstance(task, Classification):
            if tested.source not in ("out-of-bag", "out-of-fold"):  # its own report has those
                confusion = task.confusion(evaluation.prediction.answers, evaluation.data)
                weighted = evaluation.data.weights is not None
                blocks += evaluation_pages.class_blocks(task, confusion, weighted)
            if (name := task.positive_name) is not None:
                blocks += evaluation_pages.threshold_blocks(name, evaluation.thresholds())
        parts.append(blocks)
    parts.append(findings.column_blocks(model))
    return [Page(blocks, style="half") for blocks in parts]
