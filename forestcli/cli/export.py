from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import Common, ModelName, load


def run(
    model: ModelName,
    to: Annotated[
        Literal["sql", "json", "dot"],
        Option(help="A SQL query, plain data, or a Graphviz drawing."),
    ],
    session: Common,
    dialect: Annotated[
        Literal["sqlite", "duckdb", "postgres"] | None,
        Option(help="SQL: the database that will run it. [default: sqlite]"),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="SQL: the table to read. [default: data]")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="SQL: add each class's probability.")] = False,
    tree: Annotated[
        int | None, Option(metavar="K", help="DOT: of many trees, draw the Kth.")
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
    load(model, session).export(
        to, dialect=dialect, table=table, proba=proba, tree=tree, output=out or "-"
    )
