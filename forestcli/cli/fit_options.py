"""The options of fit, in groups."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Option

from forestcli.cli.options import Group


def _names(help_text: str) -> Any:
    return Option(metavar="COLS", help=help_text)


def _count(help_text: str) -> Any:
    return Option(metavar="N", help=help_text)


def _columns(
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    task: Annotated[
        Literal["regression", "classification", "poisson"] | None,
        Option(help="poisson is for counts of events. [default: by the target's values]"),
    ] = None,
    exposure: Annotated[
        str | None,
        Option(metavar="COL", help="What each count was taken over, such as years at risk."),
    ] = None,
    log_target: Annotated[
        bool,
        Option("--log-target", help="Fit the log of a positive target, and predict its median."),
    ] = False,
    features: Annotated[list[str] | None, _names("Use only these columns.")] = None,
    ignore: Annotated[list[str] | None, _names("Leave these columns out.")] = None,
    categorical: Annotated[list[str] | None, _names("Read these columns as categories.")] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="A column of row weights.")] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL|none",
            help=(
                "Keep rows with the same value together, so that figures hold for new values. "
                "[default: a repeating identifier]"
            ),
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="COL|none",
            help=(
                "The date or number that orders the rows. Naming it also makes --holdout and "
                "--tune use the latest rows. [default: found]"
            ),
        ),
    ] = None,
    no_calendar: Annotated[
        bool, Option("--no-calendar", help="Do not add the hour, weekday and month of dates.")
    ] = False,
) -> dict[str, Any]:
    return locals()


@dataclass(frozen=True)
class ForestOptions:
    trees: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Forest: number of trees. Above 20,000 rows, trials choose this, --mtry and "
            "--min-node-size. [default: 500]",
        ),
    ] = None
    mtry: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help=(
                "Forest, boost: features tried at each split; "
                "all gives bagging. [default: p/3, or sqrt(p) for classes]"
            ),
        ),
    ] = None
    min_node_size: Annotated[
        int | None, _count("Forest: nodes this small are not split. [default: 5, or 1 for classes]")
    ] = None
    sample_fraction: Annotated[
        float | None,
        Option(
            metavar="F",
            help=(
                "Forest, boost: draws per tree, as a share of rows. [default: 1, or 0.632 with "
                "--no-replace]"
            ),
        ),
    ] = None
    learning_rate: Annotated[
        float | None,
        Option(metavar="X", help="Boost: the share of each tree's step to take. [default: chosen]"),
    ] = None
    no_replace: Annotated[
        bool, Option("--no-replace", help="Forest: draw rows without replacement.")
    ] = False
    balance: Annotated[
        bool, Option("--balance", help="Forest: give rare classes an equal say.")
    ] = False
    tune: Annotated[
        bool, Option("--tune", help="Forest: choose mtry and node size by OOB error.")
    ] = False
    engine: Annotated[
        Literal["native", "sklearn"] | None,
        Option(help="Forest: what grows the trees. [default: native]"),
    ] = None
    cluster: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Forest, boost: grow the trees on this Dask scheduler."),
    ] = None


@dataclass(frozen=True)
class TreeOptions:
    cp: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Tree: the least gain worth a split, as a share of root error. [default: 0.01]",
        ),
    ] = None
    min_split: Annotated[
        int | None, _count("Tree: the fewest rows in a node that may split. [default: 20]")
    ] = None
    xval: Annotated[
        int | None, _count("Tree: cross-validation folds; 0 for none. [default: 10]")
    ] = None
    folds: Annotated[
        str | None, Option(metavar="COL", help="Tree: a column that gives each row's fold.")
    ] = None
    criterion: Annotated[
        Literal["gini", "information"] | None, Option(help="Tree: class impurity. [default: gini]")
    ] = None
    priors: Annotated[
        str | None,
        Option(metavar="P,P", help="Tree: class priors in sorted class order, such as 0.7,0.3."),
    ] = None
    loss: Annotated[
        str | None,
        Option(
            metavar="MATRIX", help="Tree: a row of costs for each true class, such as '0,1;2,0'."
        ),
    ] = None
    max_compete: Annotated[int | None, _count("Tree: competing splits to report. [default: 4]")] = (
        None
    )
    max_surrogate: Annotated[int | None, _count("Tree: surrogate splits to keep. [default: 5]")] = (
        None
    )
    use_surrogate: Annotated[
        int | None,
        Option(
            metavar="N",
            help=(
                "Tree: at a gap, 0 stops, 1 tries surrogates, 2 then follows the majority. "
                "[default: 2]"
            ),
        ),
    ] = None
    surrogate_style: Annotated[
        int | None,
        Option(
            metavar="N", help="Tree: 1 judges surrogates on the rows that have them. [default: 0]"
        ),
    ] = None


ColumnRoles = Annotated[dict[str, Any], Group(_columns)]
ForestGroup = Annotated[ForestOptions, Group(ForestOptions)]
TreeGroup = Annotated[TreeOptions, Group(TreeOptions)]
MaxDepth = Annotated[
    int | None, _count("The deepest node, with the root at 0. [default: none, or 30 for a tree]")
]
MinBucket = Annotated[
    int | None, _count("The fewest rows in a leaf. [default: 1, or 7 for a tree]")
]
