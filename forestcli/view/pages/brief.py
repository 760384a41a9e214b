"""The report's opening: what is predicted and how well, in words that need no statistics."""

import math
from dataclasses import dataclass

from forestcli.model.model import Check, Model
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification, Counts
from forestcli.phrases import counted
from forestcli.score.evaluation import Evaluation
from forestcli.score.fit_figures import falls_short
from forestcli.score.standing import advantage, mean_miss, saving, top_rows
from forestcli.view.figures import percent, rounded
from forestcli.view.page import Figure, Heading, Page, Prose
from forestcli.view.pages.common import loss_text

_MOST_NAMED_CLASSES = 5
_SOURCES = {
    "data": "{rows} given for testing",
    "held-out": "{rows} that were held out of training",
    "out-of-bag": "{rows}, each predicted only by trees that never saw it",
    "out-of-fold": "{rows}, each predicted only by trees that never saw it",
    "cross-validated": "{rows}, each predicted by a tree that never saw it",
}


@dataclass(frozen=True, eq=False)
class Tested:
    evaluation: Evaluation
    baseline: Evaluation
    source: str  # a key of _SOURCES
    seen: int | None  # of the rows, in training; None if the training rows are not stored


def _purpose(model: Model) -> str:
    task = model.task
    subject = task.output_name(0)
    if isinstance(task, Classification):
        subject = f"which of {task.n_classes:,} classes {task.target} is"
        if task.positive is not None:
            subject = f"whether {task.target} is {task.positive_name}"
        elif task.n_classes <= _MOST_NAMED_CLASSES:
            subject = f"whether {task.target} is {', '.join(task.classes[:-1])}"
            subject += f" or {task.classes[-1]}"
    elif isinstance(task, Counts):
        subject = f"the expected count of {subject}"
    elif task.link == "log":
        subject = f"the typical (median) {subject}"
    columns, rows = counted(len(model.schema.inputs), "column"), counted(model.origin.rows, "row")
    return f"This model predicts {subject}. It learned from {rows} and {columns}."


def _class_figures(task: Classification, tested: Tested) -> list[Figure]:
    evaluation, figures = tested.evaluation, []
    if task.positive is not None:
        name = f"{task.target} = {task.positive_name}"
        if top := top_rows(evaluation):
            label = f"of its top {percent(top[0], 0)} of rows have {name}"
            figures.append(Figure(percent(top[1]), label, f"{percent(top[2])} of all rows"))
        if (auc := evaluation.metrics["auc"]) is not None:
            label = f"of the time, a row with {name} ranks above one without (AUC)"
            figures.append(Figure(percent(auc), label, "50% by guessing"))
        if evaluation.costs:
            choices = evaluation.cost_choices()
            none, every = (rounded(choices[f"cost_flag_{who}"], 3) for who in ("none", "all"))
            against = f"{none} flagging nobody, {every} flagging everybody"
            cost = rounded(evaluation.metrics["cost"], 3)
            return [*figures, Figure(cost, "is the cost per row of its decisions", against)]
    always = 1 - evaluation.data.mean(evaluation.data.targets != task.commonest)
    against = f"{percent(always)} by always predicting {task.baseline_name}"
    return [*figures, Figure(percent(1 - mean_miss(evaluation)), "of answers are right", against)]


def _number_figures(tested: Tested) -> list[Figure]:
    evaluation, task = tested.evaluation, tested.evaluation.task
    always = f"by always predicting {task.baseline_name}"
    against = f"{rounded(mean_miss(tested.baseline), 3)} {always}"
    figures = [Figure(rounded(mean_miss(evaluation), 3), "is its average miss", against)]
    name, measure = ("d2", "deviance") if isinstance(task, Counts) else ("r2", "R²")
    if (share := evaluation.metrics[name]) is not None:
        label = f"of the variation in {task.target} is explained ({measure})"
        figures.append(Figure(percent(share), label, f"about 0% {always}"))
    if isinstance(task, Counts) and (top := top_rows(evaluation)):
        label = f"{task.output_name(0)} in the {percent(top[0], 0)} of rows that it ranks highest"
        figures.insert(0, Figure(rounded(top[1], 3), label, f"{rounded(top[2], 3)} in all rows"))
    return figures


def _verdict(model: Model, tested: Tested) -> tuple[str, list[str]]:
    """A sentence, and any warnings."""
    task, evaluation = model.task, tested.evaluation
    rows = _SOURCES[tested.source].format(rows=counted(len(evaluation.data), "row"))
    where = f"It was measured on {rows}"
    if model.schema.group and tested.source != "data":
        where += f", with each {model.schema.group} kept together"
    if tested.seen is None:
        where += " (its training rows are not stored, so nothing checks that these are new)"
    baseline = "giving every row the same prediction"
    low, high = advantage(evaluation, tested.baseline)
    if tested.seen:
        return f"{where}. Some were used in training, so these do not show how it will do.", []
    if math.isnan(low):
        return f"{where}.", ["These are too few rows to judge the model by."]
    if low <= 0:
        relation = "worse" if high < 0 else "not clearly better"
        return f"{where}.", [f"On new rows the model is {relation} than {baseline}."]
    if task.costs:
        # Good probabilities can still make dear decisions, if the threshold does not suit the rows.
        flags_all, low, high = saving(evaluation)
        if low <= 0:
            relation = "more" if high < 0 else "not clearly less"
            who = "everybody" if flags_all else "nobody"
            warning = f"On new rows its decisions cost {relation} than flagging {who}."
            return f"{where}.", [warning]
    warnings = []
    if task.positive is not None:
        actual, flagged = map(evaluation.data.mean, (evaluation.is_positive, evaluation.flagged))
        if flagged < actual / 5 and not task.costs:
            warnings.append(
                f"It answers {task.positive_name} for {percent(flagged)} of rows, though "
                f"{percent(actual)} are. Use its probabilities to rank rows, or fit it with the "
                "cost of each kind of mistake (--cost)."
            )
    return f"{where}. There it does clearly better than {baseline}.", warnings


def _check_sentence(check: Check) -> str:
    rows = f"rows with a {check.column} that it had not seen"
    if check.held_out == "later":
        rows = f"the latest rows ({check.column} from {check.start}), after learning earlier ones"
    metrics, found = check.metrics, []
    if (share := metrics.get("r2", metrics.get("d2"))) is not None:
        if share > 0:
            found.append(f"explained {percent(share)} of the variation")
        else:
            found.append("did no better than those rows' own average")
    if (auc := metrics.get("auc")) is not None:
        found.append(f"had an AUC of {percent(auc)}")
    if (error := metrics.get("error")) is not None:
        found.append(f"was right {percent(1 - error)} of the time")
    if (cost := metrics.get("cost")) is not None:
        found[-1] += f", at a cost of {rounded(cost, 3)} per row"
    return f"On {rows}, a smaller copy of it {' and '.join(found)}." if found else ""


def _untested(model: Model) -> tuple[list[Figure], list[str]]:
    task, predictor = model.task, model.predictor
    if isinstance(predictor, RuleList) and predictor.estimated_loss is not None:
        label = f"is its estimated {task.unit_loss_name} on new rows"
        baseline = loss_text(task, model.origin.baseline_loss)
        against = f"{baseline} by always predicting {task.baseline_name}"
        return [Figure(loss_text(task, predictor.estimated_loss), label, against)], []
    return [], ["The model has not been measured on new rows. Give the report some with --data."]


def brief(model: Model, tested: Tested | None, warnings: list[str]) -> list[Page]:
    task, sentence = model.task, ""
    if tested is None:
        figures, own = _untested(model)
    else:
        sentence, own = _verdict(model, tested)
        if isinstance(task, Classification):
            figures = _class_figures(task, tested)
        else:
            figures = _number_figures(tested)
    sentences = [sentence]
    for check in model.origin.checks:
        if tested and falls_short(check, tested.evaluation.metrics):
            own.append(f"The figures above may be too hopeful. {_check_sentence(check)}")
        else:
            sentences.append(_check_sentence(check))
    pages = [
        Page([Prose(_purpose(model))], figures=figures, style="lead"),
        Page([Prose(sentence) for sentence in sentences if sentence]),
    ]
    if warnings := list(dict.fromkeys([*warnings, *own])):
        pages.append(Page([Heading("Before you rely on it")], warnings))
    return pages
