from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Reading, load


def run(
    model: ModelName,
    out: Annotated[str, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    reading: Reading,
    session: Common,
    data: Annotated[
        str | None,
        Option(
            "--data", metavar="DATA", help="Test rows to evaluate on. [default: any held-out rows]"
        ),
    ] = None,
) -> None:
    """Write one offline HTML page: a plain summary, then performance, explanations and details.

    Example: forestcli report churn -o churn.html
    """
    load(model, session).report(out, data=data, **reading)
