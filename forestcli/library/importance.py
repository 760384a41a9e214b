"""Which features a model relies on."""

import shlex
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Unpack

from forestcli.errors import UsageError, refuse_options
from forestcli.library.options import Names, Reading, checked, refuse_reading
from forestcli.library.result import Result
from forestcli.phrases import quoted

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.data.schema import Schema
    from forestcli.explain.importance import Groups
    from forestcli.library.fitted import FittedModel
    from forestcli.model.model import Training

_MOST_JOINED_FEATURES = 300


@checked
def importance(
    fitted: "FittedModel",
    data: "Data | None" = None,
    *,
    measure: str = "model",
    top: int | None = None,
    group: Sequence[Names] | Mapping[str, Names] = (),
    class_: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """Rank the features by how much shuffling each hurts. A tree gets rpart's score.

    group holds lists of features to shuffle together, or names for them as a dict. "auto" joins
    related features. The features that could be dropped are in details["droppable"].
    """
    from forestcli.explain import importance as measures
    from forestcli.model.predictor import TreeModel
    from forestcli.view.pages.importance import importance_blocks

    model, schema = fitted.model, fitted.model.schema
    chosen = None if class_ is None else model.task.class_number(class_)
    rows: Dataset | Training | None
    if not isinstance(model.predictor, TreeModel):  # it has no splits to count
        rows = fitted.rows(data, reading, with_target=True)
    elif data is None:
        refuse_reading(reading)
        rows = fitted.kept_training() if model.oob else None
        if rows is None:
            refuse_options("needs rows to shuffle. Add --data", class_=class_)
    else:
        rows = fitted.rows(data, reading, with_target=True)
        harm = "a feature that the model only memorised looks important"
        fitted.warn_of_training_rows(rows, harm)
    groups = _groups(fitted, list(map(list, group)), rows)
    found = measures.importance(model, rows, groups, seed, fitted.workers, measure)
    table = found.table(schema.classes, chosen, top)
    members, droppable = groups.members(schema), _to_ignore(schema, found.needless)
    option = _ignore_option(schema, droppable)
    layout = partial(
        importance_blocks, model, fitted.label, found, table, data is None, members, option
    )
    details = {
        "model": fitted.label,
        "measure": found.measure,
        "limited": list(found.limited),
        "groups": members,
        "droppable": droppable,
        "ignore_option": option,
    }
    return Result(table, layout, details)


def _groups(
    fitted: "FittedModel", given: list[list[str]], rows: "Dataset | Training | None"
) -> "Groups":
    from forestcli.explain.importance import Groups

    schema = fitted.model.schema
    parsed = [_named_group(schema, items) for items in given if items != ["auto"]]
    names = [name for name, features in parsed if features]
    joined = [features for _, features in parsed if features]
    if ["auto"] in given:
        joined += _related_groups(fitted, rows, {f for features in joined for f in features})
    return Groups.of(schema, joined, names)


def _named_group(schema: "Schema", items: list[str]) -> tuple[str, list[int]]:
    """Of a,b or name=a,b. A feature's own name may hold an equals sign."""
    try:
        return "", schema.feature_numbers(items)
    except UsageError:
        name, equals, first = items[0].partition("=")
        if not equals:
            raise
    features = schema.feature_numbers([first, *items[1:]])
    if not features:
        raise UsageError(f"--group {quoted(name)} has no features. List them after the = sign.")
    return name.strip(), features


def _related_groups(
    fitted: "FittedModel", rows: "Dataset | Training | None", taken: set[int]
) -> list[list[int]]:
    from forestcli.data.dataset import Dataset
    from forestcli.explain.association import related_sets
    from forestcli.explain.importance.splits import usage

    data = rows if isinstance(rows, Dataset) else fitted.training("Pass --data.").data
    most_used = (-usage(fitted.model, fitted.workers)).argsort(kind="stable").tolist()
    free = [feature for feature in most_used if feature not in taken]
    if len(free) > _MOST_JOINED_FEATURES:
        fitted.note(f"Only the {_MOST_JOINED_FEATURES} most used features are joined in groups.")
    sets = related_sets(fitted.model.schema, data, free[:_MOST_JOINED_FEATURES])
    if not sets:
        fitted.note("No features are closely enough related to be joined.")
    return [features.tolist() for features in sets]


def _to_ignore(schema: "Schema", needless: Sequence[int]) -> list[str]:
    """In the model's order. A date takes its calendar features with it."""
    dropped = set(needless)
    return [schema.names[f] for f in sorted(dropped) if schema.sources.get(f) not in dropped]


def _ignore_option(schema: "Schema", names: list[str]) -> str:
    """As a shell needs it. A name that holds a comma is only understood on its own."""
    plain = [name for name in names if "," not in name]
    if plain and ",".join(plain) not in schema.file_columns:
        names = [",".join(plain), *(name for name in names if "," in name)]
    return " ".join(f"--ignore {shlex.quote(item)}" for item in names)
