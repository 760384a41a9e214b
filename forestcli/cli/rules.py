from typing import Annotated, Literal

from typer import Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    ModelName,
    Printing,
    Reading,
    Seed,
    load,
)


def run(
    model: ModelName,
    reading: Reading,
    output: Printing,
    session: Common,
    stage: Annotated[
        Literal["extracted", "pruned", "selected", "patterns"] | None,
        Option(help="Print a stage of the search instead of the list."),
    ] = None,
    segments: Annotated[
        bool,
        Option(
            "--segments", help="List groups of rows where the outcome is high, instead of the list."
        ),
    ] = False,
    class_name: ClassOption = None,
    max_rules: Annotated[
        int | None,
        Option(
            metavar="N", help="The most rules, the else rule included. [default: 25, or 8 segments]"
        ),
    ] = None,
    max_len: Annotated[
        int | None,
        Option(metavar="N", help="The most terms in a rule. [default: 6; 3 in a segment]"),
    ] = None,
    save: Annotated[str | None, Option(metavar="NAME", help="Store the list as a model.")] = None,
    data: DataOption = None,
    seed: Seed = 0,
) -> None:
    """Boil a forest or boosted trees down to a short if-then list. A tree's rules are its leaves.

    Example: forestcli rules iris --max-rules 5 --save iris-rules
    """
    result = load(model, session).rules(
        data,
        stage=stage,
        segments=segments,
        class_=class_name,
        max_rules=max_rules,
        max_len=max_len,
        save=save,
        seed=seed,
        **reading,
    )
    output.emit(result, session)
