"""Error against size, and smaller copies of a model."""

from functools import partial
from typing import TYPE_CHECKING

from forestcli.errors import UsageError
from forestcli.library.options import checked
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.library.fitted import FittedModel


@checked
def printcp(fitted: "FittedModel", *, plot: bool = False) -> Result:
    """Error against tree size: cross-validated for a tree, out of bag for a forest."""
    from forestcli.explain.caveats import tree_caveats
    from forestcli.learn.prune import pruner_for
    from forestcli.view.pages.complexity import cp_blocks

    pruner = pruner_for(fitted.model, fitted.workers)
    table = pruner.table(fitted.training() if pruner.needs_rows else None)
    for caveat in tree_caveats(fitted.model):
        fitted.warn(caveat)
    layout = partial(cp_blocks, fitted.model, fitted.label, table, plot)
    return Result(table.table(), layout, {"model": fitted.label})


@checked
def prune(
    fitted: "FittedModel",
    *,
    cp: float | None = None,
    splits: int | None = None,
    trees: int | None = None,
    rule: str | None = None,
) -> "FittedModel":
    """A smaller copy, not yet stored."""
    from forestcli.learn.calibrate import widened
    from forestcli.learn.prune import pruner_for

    if sum(choice is not None for choice in (cp, splits, trees, rule)) > 1:
        raise UsageError(
            "--cp, --splits, --trees and --rule each choose the size. Give one of them."
        )
    pruner, training = pruner_for(fitted.model, fitted.workers), fitted.kept_training()
    level = pruner.level_for(cp, splits, trees)
    if level is None:
        rows = fitted.training("Pass --cp, --splits or --trees.") if pruner.needs_rows else None
        level = pruner.level_by_rule(rule or "1se", rows)
    smaller = pruner.pruned(level, training)
    if fitted.model.intervals and smaller.intervals is not fitted.model.intervals:
        smaller = widened(smaller, *fitted.model.intervals.widenings)
    fitted.note(f"Kept {len(smaller.trees.nodes):,} of {len(fitted.model.trees.nodes):,} nodes")
    return fitted.derived(smaller, training, "pruned")
