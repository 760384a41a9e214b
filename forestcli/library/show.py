"""What a model is: its report, its trees and its settings."""

from functools import partial
from typing import TYPE_CHECKING, Any

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import checked
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.arrays import Columns
    from forestcli.library.fitted import FittedModel
    from forestcli.model.cart import Cart
    from forestcli.model.ensemble import Ensemble
    from forestcli.view.page import Block


@checked
def show(
    fitted: "FittedModel",
    *,
    plot: bool = False,
    tree: int | None = None,
    diagram: bool = False,
    digits: int | None = None,
    depth: int | None = None,
) -> Result:
    """A forest's or boosted model's report, a tree as rpart prints it, or a rule list."""
    from forestcli.explain.caveats import tree_caveats
    from forestcli.model.ensemble import Ensemble

    model = fitted.model
    if not isinstance(model.predictor, Ensemble):
        refuse_options("is for forests. Drop it", plot=plot, tree=tree)
    for caveat in (*model.origin.warnings, *tree_caveats(model)):
        fitted.warn(caveat)
    if tree or model.predictor.kind == "tree":
        refuse_options("describes the whole model. Drop it, or drop --tree", plot=plot)
        return _one_tree(fitted, tree, diagram, digits, depth)
    refuse_options(
        "is for one tree. With a forest, add --tree K", diagram=diagram, digits=digits, depth=depth
    )
    if model.oob is None:
        refuse_options("draws out-of-bag error, and this model has none", plot=plot)
    return description(fitted, plot)


def description(fitted: "FittedModel", plot: bool = False) -> Result:
    """What each kind of model says of itself."""
    from forestcli.library.rules import stored_list
    from forestcli.model.ensemble import Ensemble
    from forestcli.model.rule_list import RuleList

    match predictor := fitted.model.predictor:
        case Ensemble():
            return _ensemble(fitted, predictor, plot)
        case RuleList():
            return stored_list(fitted, predictor)
    return _one_tree(fitted)


def _ensemble(fitted: "FittedModel", ensemble: "Ensemble", plot: bool) -> Result:
    from forestcli.score.fit_figures import oob_metrics
    from forestcli.view.pages.forest import ensemble_blocks

    model, oob = fitted.model, ensemble.oob
    metrics: dict[str, Any] = {
        "rows": model.origin.rows,
        "trees": len(ensemble.trees),
        **ensemble.reported(),
        "nodes": len(ensemble.trees.nodes),
    }
    details: dict[str, Any] = {
        "model": fitted.label,
        "task": model.task.name,
        "target": model.task.target,
    }
    if oob:
        metrics |= oob_metrics(model, oob)
    metrics |= model.origin.check_metrics()
    if model.schema.group:
        details["group"] = model.schema.group
    if oob and oob.confusion is not None:
        details |= {"classes": model.schema.classes, "confusion": oob.confusion}
    if ensemble.tuning:
        heads = ("mtry", "min_node_size", "loss")
        details["tuning"] = [dict(zip(heads, trial, strict=True)) for trial in ensemble.tuning]
        details["tuned"] = list(ensemble.tuned)
    if model.origin.tried:
        details["tried"] = [{"model": kind, "loss": loss} for kind, loss in model.origin.tried]
    if oob and plot:
        curves = ("(all)", *model.schema.classes)[: oob.curve.shape[1]]
        details["error_by_trees"] = dict(zip(curves, oob.curve.T, strict=True))
    layout = partial(ensemble_blocks, model, ensemble, fitted.label, metrics, plot)
    return Result.of_metrics(metrics, layout, details)


def _one_tree(
    fitted: "FittedModel",
    number: int | None = None,
    diagram: bool = False,
    digits: int | None = None,
    depth: int | None = None,
) -> Result:
    import numpy as np

    from forestcli.explain.outline import outline
    from forestcli.view.pages.rpart import side_label
    from forestcli.view.pages.tree import diagram_blocks, drawable_depth, listing

    model, index = fitted.model, (number or 1) - 1
    if index >= len(model.trees):
        raise UsageError(f"--tree {number} is beyond the model's {len(model.trees)} trees.")
    if diagram and depth is None:
        depth = drawable_depth(model, index)
    entries = outline(model, index, fitted.kept_training, depth)
    labels = ["root"]
    labels += [
        side_label(model, e.reached_by, e.id % 2, digits or 7) for e in entries if e.reached_by
    ]
    table: Columns = {
        "node": [entry.id for entry in entries],
        "split": labels,
        "n": [entry.n for entry in entries],
        "deviance": [entry.risk for entry in entries],
        "yval": [entry.answer for entry in entries],
        "leaf": [entry.is_leaf for entry in entries],
    }
    if margin := entries[0].margin:
        table["adds_to"] = [margin] * len(entries)
    else:
        table["yval"] = model.task.decoded(np.array(table["yval"]))
        for label, name in enumerate(model.schema.classes):
            table[f"prob_{name}"] = [entry.values[label] for entry in entries]

    def layout() -> "list[Block]":
        if not diagram:
            return [listing(model, entries, labels, digits or 7)]
        title = f"{fitted.label}, tree {number}" if number else fitted.label
        return diagram_blocks(model, index, entries, title, digits or 3)

    details = {"model": fitted.label, **model.origin.check_metrics()}
    if model.task.threshold is not None:
        details["threshold"] = model.task.threshold
    return Result(table, layout, details)


def summary(fitted: "FittedModel") -> Result:
    """A forest's settings, columns and tree sizes, or rpart's summary of a tree."""
    import numpy as np

    from forestcli.explain.columns import describe_columns
    from forestcli.model.cart import Cart
    from forestcli.view.formats import records
    from forestcli.view.pages.summary import summary_blocks

    model, trees = fitted.model, fitted.model.trees
    if isinstance(model.predictor, Cart):
        return _cart_summary(fitted, model.predictor)
    settings = model.predictor.named_settings()
    depths = np.array([trees.depths(index).max() for index in range(len(trees))])
    sizes = {"leaves": (trees.sizes + 1) // 2, "depth": depths}
    columns = describe_columns(model.schema, model.task, model.profile, model.origin.left_out)
    metrics = {"rows": model.origin.rows, **settings, "nodes": len(trees.nodes)}
    metrics |= {f"mean_{name}": values.mean() for name, values in sizes.items()}
    layout = partial(summary_blocks, model, fitted.label, settings, columns, sizes)
    return Result.of_metrics(metrics, layout, {"model": fitted.label, "columns": records(columns)})


def _cart_summary(fitted: "FittedModel", cart: "Cart") -> Result:
    from forestcli.arrays import columns_of
    from forestcli.explain.caveats import tree_caveats
    from forestcli.explain.outline import cart_candidates, outline
    from forestcli.model.trees import LEFT
    from forestcli.view.pages.cart_summary import cart_summary_blocks
    from forestcli.view.pages.rpart import side_label

    model, names = fitted.model, fitted.model.schema.names
    for caveat in tree_caveats(model):
        fitted.warn(caveat)
    entries, candidates = sorted(outline(model), key=lambda e: e.id), cart_candidates(model, cart)
    scores = zip(names, cart.importance(len(names)).tolist(), strict=True)
    ranked = sorted(scores, key=lambda pair: (-float(f"{pair[1]:.12g}"), pair[0]))
    importance = {name: score for name, score in ranked if score > 0}
    rows = [
        [entry.id, each.role, names[each.cut.split.feature], side_label(model, each.cut, LEFT)]
        + [each.improve, each.agree, each.adj, each.count]
        for entry in entries
        for each in candidates[entry.index]
    ]
    heads = ["node", "role", "feature", "left", "improve", "agree", "adj", "count"]
    layout = partial(cart_summary_blocks, model, cart, entries, candidates, importance)
    details = {"importance": importance, "cp_table": cart.table.table()}
    return Result(columns_of(heads, rows), layout, details)
