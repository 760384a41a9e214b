from itertools import chain
from typing import Annotated, Any, Literal

from typer import Argument, Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    Keep,
    ModelName,
    Plotting,
    Reading,
    Seed,
    load,
)
from forestcli.cli.output import print_blocks
from forestcli.errors import UsageError
from forestcli.library.result import Result


def run(
    model: ModelName,
    reading: Reading,
    output: Plotting,
    session: Common,
    data: Annotated[
        str | None,
        Argument(
            metavar="[DATA]",
            help="A CSV or Parquet file, or - for standard input. "
            "[default for --summary and --similar: the training rows]",
        ),
    ] = None,
    method: Annotated[
        Literal["path", "shap"] | None,
        Option(help="Credit each step of a row's path, or share credit by SHAP. [default: path]"),
    ] = None,
    row: Annotated[
        list[str] | None, Option(metavar="N,N", help="Only these data rows, counted from 1.")
    ] = None,
    keep: Keep = None,
    class_name: ClassOption = None,
    summary: Annotated[
        bool, Option("--summary", help="Give each feature's mean contribution, and its direction.")
    ] = False,
    similar: Annotated[
        int | None, Option(metavar="K", help="List each row's K nearest training rows instead.")
    ] = None,
    sample: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="Rows for --summary, or trees for --similar. "
            "[default: all, or a sample if that is slower than the fit]",
        ),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Say why each row got its prediction: a baseline, plus a contribution from each feature.

    Example: forestcli explain ozone sample_data/airquality.csv --row 30 --method shap
    """
    from forestcli.library.explain import (
        MOST_WATERFALLS,
        are_few,
        explained_parts,
        explanation_blocks,
        explanation_tables,
    )
    from forestcli.view.destination import destination
    from forestcli.view.stream import write_table

    fitted = load(model, session)
    options: dict[str, Any] = {"method": method, "row": row, "keep": keep, "class_": class_name}
    options |= {"sample": sample, **reading}
    if summary or similar is not None:
        result = fitted.explain(data, summary=summary, similar=similar, seed=seed, **options)
        output.emit(result, session)
        return
    names, parts = explained_parts(fitted, data, **options)
    first: list[Any] = []  # enough to tell whether the rows are few
    while are_few(first) and (part := next(parts, None)):
        first.append(part)
    if output.image and not are_few(first):
        raise UsageError(f"--image draws up to {MOST_WATERFALLS} rows. Choose them with --row.")
    output.save_image(Result({}, lambda: explanation_blocks(fitted, first)), session)
    if output.form != "text":
        columns = (part.columns(fitted.model) for part in chain(first, parts))
        with destination("-") as file:
            write_table(names, columns, [], output.form, file)
    elif are_few(first):
        print_blocks(explanation_blocks(fitted, first))
    else:
        for table in explanation_tables(fitted, chain(first, parts)):
            session.listener.stop_progress()
            print_blocks([table])
