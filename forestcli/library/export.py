"""A model in a form that other programs can use."""

import os
from typing import TYPE_CHECKING

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import check_option, checked

if TYPE_CHECKING:
    from collections.abc import Iterable

    from forestcli.library.fitted import FittedModel


@checked
def export(
    fitted: "FittedModel",
    to: str,
    *,
    dialect: str | None = None,
    table: str | None = None,
    proba: bool = False,
    tree: int | None = None,
    output: str | os.PathLike[str] | None = None,
) -> str | None:
    """The model as sql, json or dot. It is written to output, or else returned."""
    from forestcli.model.ensemble import Ensemble
    from forestcli.view.destination import require_not_data, write_text

    require_not_data(output)
    if check_option("to", to) != "sql":
        refuse_options("is for --to sql. Drop it", dialect=dialect, table=table, proba=proba)
    if to != "dot" or not isinstance(fitted.model.predictor, Ensemble):
        refuse_options("picks one tree of a forest for a drawing. Drop it", tree=tree)
    pieces: Iterable[str]
    if to == "sql":
        from forestcli.view.export.sql.query import to_sql

        pieces = [to_sql(fitted.model, table or "data", dialect or "sqlite", proba)]
    elif to == "json":
        from forestcli.view.export.json_model import to_json

        pieces = to_json(fitted.model)
    else:
        pieces = [_dot(fitted, tree)]
    if output is None:
        return "".join(pieces)
    write_text(output, pieces)
    return None


def _dot(fitted: "FittedModel", tree: int | None) -> str:
    from forestcli.explain.outline import outline
    from forestcli.model.ensemble import Ensemble
    from forestcli.model.rule_list import RuleList
    from forestcli.view.export.dot import rule_diagram, to_dot
    from forestcli.view.pages.tree import diagram_of

    model = fitted.model
    if isinstance(model.predictor, RuleList):
        return to_dot(rule_diagram(model, model.predictor, fitted.label))
    if isinstance(model.predictor, Ensemble) and not 1 <= (tree or 0) <= len(model.trees):
        raise UsageError(f"DOT draws one tree. Add --tree K, from 1 to {len(model.trees)}.")
    entries = outline(model, (tree or 1) - 1, fitted.kept_training)
    title = f"{fitted.label}, tree {tree}" if tree else fitted.label
    return to_dot(diagram_of(model, entries, title))
