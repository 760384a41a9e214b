"""Fit a model to a table."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from forestcli.errors import UsageError, refuse_options, require_extra
from forestcli.library.fitted import FittedModel
from forestcli.library.option_rules import choice
from forestcli.library.options import Names, Reading, check_option, checked, read_options
from forestcli.library.result import Result
from forestcli.library.session import Folder, Session

if TYPE_CHECKING:
    from collections.abc import Callable

    from forestcli.data.reader import Data
    from forestcli.learn.selection import Selection
    from forestcli.model.model import Check, Model, Training

_BYTES_PER_CELL = 48  # its text, two copies as a number, and its rank


class Choosing(Reading, total=False):
    """Which columns and rows are used."""

    model: str
    task: str | None
    features: Names | None
    ignore: Names | None
    categorical: Names | None
    weights: str | None
    exposure: str | None
    log_target: bool
    folds: str | None
    group: str | None
    time: str | None
    no_calendar: bool
    positive: str | None
    na_action: str
    holdout: float | None
    seed: int
    jobs: int | None
    store: Folder


class Fitting(Choosing, total=False):
    """Which of these a kind of model takes is in LEARNERS."""

    no_keep_data: bool
    cost: Sequence[float] | str | None
    max_depth: int | None
    min_bucket: int | None
    trees: int | None
    mtry: int | str | None
    min_node_size: int | None
    sample_fraction: float | None
    no_replace: bool
    balance: bool
    tune: bool
    engine: str | None
    cluster: str | None
    learning_rate: float | None
    cp: float | None
    min_split: int | None
    xval: int | None
    criterion: str | None
    priors: Sequence[float] | str | None
    loss: Sequence[Sequence[float]] | str | None
    max_compete: int | None
    max_surrogate: int | None
    use_surrogate: int | None
    surrogate_style: int | None


# Each --model: the function that fits it, and the options of its own.
LEARNERS = {
    "forest": (
        "forestcli.learn.forest_fit:fit_forest",
        "seed max_depth min_bucket trees mtry min_node_size sample_fraction no_replace balance "
        "tune engine cluster",
    ),
    "boost": (
        "forestcli.learn.boost.fit:fit_boosted",
        "seed max_depth min_bucket trees mtry sample_fraction learning_rate cluster",
    ),
    "auto": ("forestcli.learn.auto:fit_best", "seed cluster"),
    "tree": (
        "forestcli.learn.cart.fit:fit_tree",
        "seed max_depth min_bucket cp min_split xval folds criterion priors loss max_compete "
        "max_surrogate use_surrogate surrogate_style",
    ),
}


@checked
def fit(data: "Data", target: str, **options: Unpack[Fitting]) -> FittedModel:
    """Fit a random forest, or another kind of model. It is not stored until you save it."""
    return fit_in(Session(options.get("store"), options.get("jobs")), data, target, **options)


@checked
def fit_in(session: Session, data: "Data", target: str, **options: Unpack[Fitting]) -> FittedModel:
    from dataclasses import replace

    from forestcli.explain.columns import column_notes
    from forestcli.learn.threshold import with_cheapest_threshold
    from forestcli.model.costs import with_costs

    learner = _learner(options)
    if options.get("no_keep_data"):
        reason = "stores rows, which --no-keep-data forbids. Drop one of them"
        refuse_options(reason, holdout=options.get("holdout"))
    rows = read_rows(session, data, target, options)
    for note in column_notes(rows.schema, rows.left_out):
        session.listener.note(note)
    if cost := options.get("cost"):
        rows = replace(rows, task=with_costs(rows.task, cost))
    model, training = learner(rows, session.workers)
    if cost:
        model, note = with_cheapest_threshold(model, training, session.workers)
        rows = replace(rows, task=model.task)
        session.listener.note(note)
    model = _with_later_check(model, rows, options, session)
    if model.task.meaning and model.oob is None:  # or else the report says it
        session.listener.note(model.task.meaning)
    kept = None if options.get("no_keep_data") else training
    return FittedModel(model, kept, session)


def fit_rows(session: Session, rows: "Selection", options: Fitting) -> FittedModel:
    """For callers who have encoded their rows themselves."""
    model, training = _learner(options)(rows, session.workers)
    return FittedModel(model, training, session)


@checked
def dry_run(data: "Data", target: str, **options: Unpack[Fitting]) -> Result:
    """What a fit would make of each column."""
    return dry_run_in(Session(None, options.get("jobs")), data, target, **options)


@checked
def dry_run_in(session: Session, data: "Data", target: str, **options: Unpack[Fitting]) -> Result:
    from forestcli.explain.columns import describe_columns
    from forestcli.model.profile import Profile
    from forestcli.view.pages.summary import columns_table

    _learner(options)
    rows = read_rows(session, data, target, options)
    session.listener.note(
        f"A fit would use {len(rows.data):,} rows, and leave out {rows.dropped_rows:,} as "
        "incomplete."
    )
    profile = Profile.of(rows.data.values, rows.schema.n_levels)
    table = describe_columns(rows.schema, rows.task, profile, rows.left_out)
    return Result(table, lambda: [columns_table(table)])


def _with_later_check(
    model: "Model", rows: "Selection", options: Fitting, session: Session
) -> "Model":
    from dataclasses import replace

    from forestcli.learn.forward import with_later_check

    quick = partial(_bound(model.predictor.kind, options), **model.predictor.quick_options())
    if judged := with_later_check(model, replace(rows, doubtful=None), quick, session.workers):
        if model.oob is None:  # there is no report of figures to stand in
            session.listener.note(_later_note(model, judged.origin.checks[0]))
        return judged
    if rows.schema.time_is_given:
        session.listener.note("There is no figure on later rows: too few are early, or late.")
    return model


def _later_note(model: "Model", check: "Check") -> str:
    from forestcli.view.figures import rounded

    name = model.task.loss_name
    if name.lower() not in check.metrics:
        name = "MSE"
    return (
        f"Fitted to earlier rows, its {name} on the latest {check.rows:,} rows "
        f"({check.column} from {check.start}) is {rounded(check.metrics[name.lower()])}."
    )


def _learner(options: Fitting) -> "Callable[..., tuple[Model, Training]]":
    """With the user's settings. Those of other kinds of model are refused."""
    kind = check_option("model", options.get("model", "forest"), choice(*LEARNERS))
    for name, value in options.items():
        takers = [other for other, (_, names) in LEARNERS.items() if name in names.split()]
        if takers and kind not in takers:
            reason = f"is for --model {' or '.join(takers)}. Drop it, or change --model"
            refuse_options(reason, **{name: value})
    if options.get("cluster"):
        require_extra("cluster", "distributed", "--cluster")
    return _bound(kind, options)


def _bound(kind: str, options: Fitting) -> "Callable[..., tuple[Model, Training]]":
    from pkgutil import resolve_name

    function, own = LEARNERS[kind][0], LEARNERS[kind][1].split()
    given = {name: value for name, value in options.items() if name in own and value is not None}
    return partial(resolve_name(function), **given)


def read_rows(session: Session, data: "Data", target: str, options: Choosing) -> "Selection":
    from dataclasses import fields, replace

    from forestcli.data.roles import Roles
    from forestcli.data.training import read_training
    from forestcli.learn.audit import audit
    from forestcli.learn.groups import with_groups
    from forestcli.learn.scales import as_rates, implied_task, on_log_scale
    from forestcli.learn.screen import screened
    from forestcli.learn.selection import select_rows
    from forestcli.learn.tasks import positive_note
    from forestcli.memory import available_bytes, require_memory

    free = available_bytes()

    def check_size(cells: int) -> None:
        remedy = "The table is too large. Fit on a sample of its rows, or on fewer columns."
        require_memory(_BYTES_PER_CELL * cells, free, remedy)

    roles: dict[str, Any] = {
        f.name: options.get(f.name) for f in fields(Roles) if f.name in options
    }
    log_target = options.get("log_target", False)
    roles["task"] = implied_task(options.get("task"), options.get("exposure"), log_target)
    if "group" in roles:
        roles["group"] = _one_column(roles["group"])
    file = read_training(
        data, read_options(options), Roles(str(target), **roles), check_size, session.workers
    )
    doubtful = None
    if roles.get("group") != "none":
        file, doubtful = with_groups(file, session.workers)
    rows = select_rows(
        file.schema,
        file.data,
        for_tree=options.get("model") == "tree",
        omit_gaps=options.get("na_action") == "omit",
        holdout=options.get("holdout"),
        seed=options.get("seed", 0),
        positive=options.get("positive"),
    )
    for note in file.notes + ([] if "positive" in options else positive_note(rows.task)):
        session.listener.note(note)
    rows = replace(rows, left_out=file.left_out, doubtful=doubtful)
    named = [*(options.get("features") or ()), *(options.get("categorical") or ())]
    rows = screened(rows, named, session.workers)
    warnings = audit(rows.schema, rows.data, task_is_given=bool(roles["task"]))
    rows = replace(rows, warnings=warnings)
    if roles["task"] == "poisson":
        rows = as_rates(rows)
    if log_target:
        rows = on_log_scale(rows)
    for warning in rows.warnings:
        session.listener.warn(warning)
    return rows


def _one_column(groups: Sequence[Sequence[str]]) -> str:
    """The rule for group gives lists, as importance takes them."""
    names = [name for group in groups for name in group]
    if len(names) != 1:
        raise UsageError("--group takes one column. To group by several, join them into one.")
    return names[0]
