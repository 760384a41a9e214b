from collections.abc import Iterable
from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import Common, ModelName, refuse_options
from forestcli.errors import UsageError


def run(
    model: ModelName,
    to: Annotated[
        Literal["sql", "json", "dot"],
        Option(help="A SQLite query, plain data, or a Graphviz drawing."),
    ],
    session: Common,
    table: Annotated[
        str | None, Option(metavar="NAME", help="SQL: the table to read. [default: data]")
    ] = None,
    tree: Annotated[
        int | None, Option(min=1, metavar="K", help="DOT: which tree of a forest.")
    ] = None,
    out: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FILE", help="Write this file. [default: standard output]"
        ),
    ] = None,
) -> None:
    """Write a model in a form that other programs can use.

    Example: forestcli export cart --to sql --table readings
    """
    from forestcli.cli.destination import destination, require_not_data
    from forestcli.model.rule_list import RuleList

    require_not_data(out)
    stored = session.store.load(model)
    fitted, label = stored.model, stored.version.label
    if to != "sql":
        refuse_options("is for --to sql. Drop it", table=table)
    if to != "dot" or fitted.kind != "forest":
        refuse_options("picks one tree of a forest for --to dot. Drop it", tree=tree)
    pieces: Iterable[str]
    if to == "sql":
        from forestcli.view.export.sql import to_sql

        pieces = [to_sql(fitted, table or "data")]
    elif to == "json":
        from forestcli.view.export.json_model import to_json

        pieces = to_json(fitted)
    else:
        from forestcli.explain.outline import outline
        from forestcli.view.export.dot import rule_diagram, to_dot
        from forestcli.view.pages.tree import diagram_of

        if isinstance(fitted.predictor, RuleList):
            pieces = [to_dot(rule_diagram(fitted, fitted.predictor, label))]
        elif fitted.kind == "forest" and not 1 <= (tree or 0) <= len(fitted.trees):
            raise UsageError(f"DOT draws one tree. Add --tree K, from 1 to {len(fitted.trees)}.")
        else:
            training = stored.kept_training
            pieces = [to_dot(diagram_of(fitted, outline(fitted, (tree or 1) - 1, training), label))]
    with destination(out) as file:
        for piece in pieces:
            file.write(piece.encode())
