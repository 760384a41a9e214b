from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from forestcli.cli.fit_options import (
    ColumnRoles,
    ForestGroup,
    ForestOptions,
    MaxDepth,
    MinBucket,
    TreeGroup,
    TreeOptions,
)
from forestcli.cli.options import (
    Common,
    DataPath,
    Printing,
    Reading,
    SaveName,
    Seed,
    number_in,
    refuse_options,
)
from forestcli.errors import UsageError, require_extra

if TYPE_CHECKING:
    from forestcli.cli.session import Session
    from forestcli.data.options import ReadOptions
    from forestcli.data.training import TrainingFile
    from forestcli.learn.forest import Nursery
    from forestcli.learn.rows import Selection
    from forestcli.model.model import Model, Training

_BYTES_PER_CELL = 48  # its text, two copies as a number, and its rank


def run(
    data: DataPath,
    roles: ColumnRoles,
    forest: ForestGroup,
    tree: TreeGroup,
    reading: Reading,
    output: Printing,
    session: Common,
    name: SaveName = None,
    kind: Annotated[
        Literal["forest", "tree"],
        Option("--model", help="A random forest, or one tree as rpart grows it."),
    ] = "forest",
    positive: Annotated[
        str | None,
        Option(metavar="CLASS", help="Of two classes, the one of interest. [default: the rarer]"),
    ] = None,
    na_action: Annotated[
        Literal["keep", "omit"], Option(help="What to do with rows that have gaps.")
    ] = "keep",
    holdout: Annotated[
        float | None,
        Option(
            metavar="F",
            callback=number_in(0, 1, True),
            help="Keep this share of rows back for evaluate.",
        ),
    ] = None,
    seed: Seed = 0,
    max_depth: MaxDepth = None,
    min_bucket: MinBucket = None,
    no_keep_data: Annotated[
        bool, Option("--no-keep-data", help="Do not store the training rows beside the model.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show how each column is read.")
    ] = False,
) -> None:
    """Fit a random forest or a tree, store it, and print its report.

    Example: forestcli fit sample_data/airquality.csv --target Ozone --name ozone
    """
    from forestcli.learn.audit import audit
    from forestcli.learn.rows import select_rows
    from forestcli.model.profile import Profile
    from forestcli.model.store import name_from_path
    from forestcli.view.pages.columns import column_notes, columns_page, describe_columns
    from forestcli.view.pages.model import model_page

    if kind == "tree":
        refuse_options("is for forests. Drop it, or drop --model tree", **vars(forest))
    else:
        refuse_options("is for single trees. Drop it, or add --model tree", **vars(tree))
    if forest.cluster:
        require_extra("cluster", "distributed", "--cluster")
    if no_keep_data:
        refuse_options(
            "stores rows, which --no-keep-data forbids. Drop one of them", holdout=holdout
        )
    name = name_from_path(data) if name is None else name
    if not dry_run:
        session.store.prepare(name)

    file = _read(data, reading, {**roles, "folds": tree.folds})
    rows = select_rows(file.schema, file.data, kind == "tree", na_action == "omit", holdout, seed)
    left_out, notes = [list(pair) for pair in file.left_out], file.notes
    del file
    if positive is not None and len(rows.schema.classes) != 2:
        raise UsageError("--positive needs a target with exactly two classes. Drop it.")
    chosen = None if positive is None else rows.schema.class_number(positive)
    for note in notes:
        session.talk.note(note)
    for note in [] if dry_run else column_notes(rows.schema, left_out):
        session.talk.note(note)
    for warning in audit(rows.schema, rows.data):
        session.talk.warn(warning)
    if dry_run:
        profile = Profile.of(rows.data.values, rows.schema.n_levels)
        session.talk.note(
            f"A fit would use {len(rows.data):,} rows, and leave out {rows.dropped_rows:,} as "
            "incomplete."
        )
        output.emit(columns_page(describe_columns(rows.schema, profile, left_out)), session.talk)
        return

    shared = {"seed": seed, "max_depth": max_depth, "min_bucket": min_bucket}
    model, training = (
        _fit_tree(rows, tree, shared, session)
        if kind == "tree"
        else _fit_forest(rows, forest, shared, session)
    )
    model = replace(
        model,
        origin=replace(model.origin, left_out=left_out),
        positive=model.positive if chosen is None else chosen,
    )
    stored = session.save(name, model, None if no_keep_data else training)
    output.emit(model_page(model, stored.version.label), session.talk)


def _read(path: str, reading: ReadOptions, roles: dict[str, Any]) -> TrainingFile:
    from forestcli.data.training import Roles, read_training
    from forestcli.memory import available_bytes, require_memory

    free = available_bytes()

    def check_size(cells: int) -> None:
        require_memory(
            _BYTES_PER_CELL * cells,
            free,
            "The file is too large. Fit on a sample of its rows, or on fewer columns.",
        )

    return read_training(path, reading, Roles(**roles), check_size)


def _fit_tree(
    rows: Selection, options: TreeOptions, shared: dict[str, Any], session: Session
) -> tuple[Model, Training]:
    from forestcli.learn.cart import fit_tree
    from forestcli.model.settings import TreeSettings

    if not rows.schema.classes:
        given = {"criterion": options.criterion, "priors": options.priors, "loss": options.loss}
        refuse_options("is for classification, and this is a regression. Drop it", **given)
    return fit_tree(
        rows, TreeSettings.with_defaults(**options.settings(), **shared), session.workers
    )


def _fit_forest(
    rows: Selection, options: ForestOptions, shared: dict[str, Any], session: Session
) -> tuple[Model, Training]:
    from forestcli.learn.fit import check_forest_settings, fit_forest
    from forestcli.learn.tune import tune
    from forestcli.model.settings import ForestSettings

    n_features = len(rows.schema.features)
    settings = ForestSettings.with_defaults(
        n_features, bool(rows.schema.classes), **options.settings(n_features), **shared
    )
    check_forest_settings(rows, settings)
    tried: list[list[float]] = []
    with _nursery(options.cluster) as nursery:
        if options.tune:
            fixed = {
                name for name in ("mtry", "min_node_size") if getattr(options, name) is not None
            }
            settings, tried = tune(rows, settings, fixed, session.workers, nursery)
        model, training = fit_forest(rows, settings, session.workers, nursery)
    return replace(model, origin=replace(model.origin, tuning=tried)), training


def _nursery(cluster: str | None) -> AbstractContextManager[Nursery]:
    if cluster:
        from forestcli.learn.cluster import cluster_nursery

        return cluster_nursery(cluster)
    from forestcli.learn.forest import grow_on_threads

    return nullcontext(grow_on_threads)
