"""The options of fit, under the headings that --help gives them."""

from typing import Annotated, Any, Literal

from typer import Option

from forestcli.cli.options import Group


def _names(help_text: str) -> Any:
    return Option(metavar="COLS", help=help_text)


def _column(help_text: str) -> Any:
    return Option(metavar="COL", help=help_text)


def _count(help_text: str) -> Any:
    return Option(metavar="N", help=help_text)


def _columns(
    features: Annotated[list[str] | None, _names("Use only these columns, such as a,b,c.")] = None,
    ignore: Annotated[list[str] | None, _names("Leave these columns out.")] = None,
    categorical: Annotated[list[str] | None, _names("Read these columns as categories.")] = None,
    no_calendar: Annotated[
        bool, Option("--no-calendar", help="Do not add the hour, weekday and month of dates.")
    ] = False,
    task: Annotated[
        Literal["regression", "classification", "poisson"] | None,
        Option(
            help="Whether the target is a number, a class or a count of events. "
            "[default: judged from its values]"
        ),
    ] = None,
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS",
            help="Of two classes, the one of interest. [default: 1, true or yes; else the rarer]",
        ),
    ] = None,
    exposure: Annotated[
        str | None, _column("What each count was taken over, such as years at risk.")
    ] = None,
    log_target: Annotated[
        bool,
        Option("--log-target", help="Fit the log of a positive target, and predict its median."),
    ] = False,
) -> dict[str, Any]:
    return locals()


def _rows(
    holdout: Annotated[
        float | None,
        Option(metavar="F", help="Keep this share of the rows back for evaluate, such as 0.2."),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL|none",
            help="Keep rows with the same value together, such as one customer's, so that the "
            "figures hold for new customers. [default: an id that repeats]",
        ),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            metavar="COL|none",
            help="The date or number that orders the rows. Naming it also makes --holdout and "
            "--tune use the latest rows. [default: detected]",
        ),
    ] = None,
    weights: Annotated[str | None, _column("A column that says how much each row counts.")] = None,
    na_action: Annotated[
        Literal["keep", "omit"], Option(help="What to do with rows that have missing values.")
    ] = "keep",
) -> dict[str, Any]:
    return locals()


def _size(
    max_depth: Annotated[
        int | None,
        _count(
            "The most splits from the root to a leaf. "
            "[default: no limit in a forest; chosen in boosting; 30 in one tree]"
        ),
    ] = None,
    min_bucket: Annotated[
        int | None,
        _count(
            "The fewest rows in a leaf. [default: 1; more in a forest of counts; 7 in one tree]"
        ),
    ] = None,
) -> dict[str, Any]:
    return locals()


def _ensemble(
    trees: Annotated[
        int | None,
        _count(
            "The number of trees, or of rounds of boosting. "
            "[default: 500 in a forest of up to 20,000 rows; else chosen]"
        ),
    ] = None,
    mtry: Annotated[
        str | None,
        Option(
            metavar="N|all",
            help="How many features each split may choose from. [default: in a forest, a third "
            "of them, or their square root for classes, and chosen above 20,000 rows; in "
            "boosting, half]",
        ),
    ] = None,
    sample_fraction: Annotated[
        float | None,
        Option(
            metavar="F",
            help="The share of the rows to draw for each tree. "
            "[default: 1, or 0.632 with --no-replace]",
        ),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Grow the trees on this Dask scheduler.")
    ] = None,
) -> dict[str, Any]:
    return locals()


def _forest(
    min_node_size: Annotated[
        int | None,
        _count(
            "Do not split a node with this many rows or fewer. "
            "[default: 5, or 1 for classes; chosen above 20,000 rows]"
        ),
    ] = None,
    no_replace: Annotated[
        bool, Option("--no-replace", help="Draw each tree's rows without replacement.")
    ] = False,
    balance: Annotated[bool, Option("--balance", help="Give rare classes an equal say.")] = False,
    tune: Annotated[
        bool, Option("--tune", help="Search for the best --mtry and --min-node-size.")
    ] = False,
    engine: Annotated[
        Literal["native", "sklearn"] | None, Option(help="What grows the trees. [default: native]")
    ] = None,
) -> dict[str, Any]:
    return locals()


def _boosting(
    learning_rate: Annotated[
        float | None,
        Option(metavar="X", help="The share of each tree's correction to apply. [default: chosen]"),
    ] = None,
) -> dict[str, Any]:
    return locals()


def _tree(
    cp: Annotated[
        float | None,
        Option(
            metavar="X",
            help="Keep only splits that remove this share of the root's error. [default: 0.01]",
        ),
    ] = None,
    min_split: Annotated[
        int | None, _count("The fewest rows in a node that may split. [default: 20]")
    ] = None,
    xval: Annotated[
        int | None, _count("The number of cross-validation folds; 0 for none. [default: 10]")
    ] = None,
    folds: Annotated[str | None, _column("A column that gives each row's fold.")] = None,
    criterion: Annotated[
        Literal["gini", "information"] | None,
        Option(help="How to measure the mix of classes in a node. [default: gini]"),
    ] = None,
    priors: Annotated[
        str | None,
        Option(metavar="P,P", help="Each class's prior, in sorted order, such as 0.7,0.3."),
    ] = None,
    loss: Annotated[
        str | None,
        Option(metavar="MATRIX", help="A row of costs for each true class, such as '0,1;2,0'."),
    ] = None,
    max_compete: Annotated[
        int | None, _count("How many runners-up to report for each split. [default: 4]")
    ] = None,
    max_surrogate: Annotated[
        int | None,
        _count(
            "How many surrogates to keep: splits that stand in for a missing value. [default: 5]"
        ),
    ] = None,
    use_surrogate: Annotated[
        int | None,
        _count(
            "At a missing value, 0 stops the row, 1 tries the surrogates, and 2 tries them and "
            "then follows the majority. [default: 2]"
        ),
    ] = None,
    surrogate_style: Annotated[
        int | None,
        _count("0 judges a surrogate on all rows, and 1 on the rows that have it. [default: 0]"),
    ] = None,
) -> dict[str, Any]:
    return locals()


Columns = Annotated[dict[str, Any], Group(_columns, "Columns")]
Rows = Annotated[dict[str, Any], Group(_rows, "Rows")]
Size = Annotated[dict[str, Any], Group(_size, "Size of each tree")]
Ensemble = Annotated[dict[str, Any], Group(_ensemble, "Forest and boosting")]
Forest = Annotated[dict[str, Any], Group(_forest, "Forest only")]
Boosting = Annotated[dict[str, Any], Group(_boosting, "Boosting only")]
Tree = Annotated[dict[str, Any], Group(_tree, "One tree only (--model tree)")]
