"""Which features a model relies on."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Unpack

from forestcli.errors import refuse_options
from forestcli.library.options import Names, Reading, checked, refuse_reading
from forestcli.library.result import Result

if TYPE_CHECKING:
    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.library.fitted import FittedModel
    from forestcli.model.model import Training


@checked
def importance(
    fitted: "FittedModel",
    data: "Data | None" = None,
    *,
    measure: str = "model",
    top: int | None = None,
    group: Sequence[Names] = (),
    class_: str | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Result:
    """Rank the features by how much shuffling each hurts. A tree gets rpart's score."""
    from forestcli.explain import importance as measures
    from forestcli.view.pages.importance import importance_blocks

    model, schema = fitted.model, fitted.model.schema
    groups = measures.Groups.of(schema, list(filter(None, map(schema.feature_numbers, group))))
    chosen = None if class_ is None else model.task.class_number(class_)
    rows: Dataset | Training | None
    if data is None:
        refuse_reading(reading)
        rows = fitted.kept_training() if model.oob else None
        if rows is None:
            refuse_options("needs rows to shuffle. Add --data", class_=class_)
    else:
        rows = fitted.rows(data, reading, with_target=True)
    found = measures.importance(model, rows, groups, seed, fitted.workers, measure)
    table = found.table(schema.classes, chosen, top)
    layout = partial(importance_blocks, model, fitted.label, found, table, data is None)
    return Result(
        table,
        layout,
        {"model": fitted.label, "measure": found.measure, "limited": list(found.limited)},
    )
