from typing import Annotated

from typer import Option

from forestcli.cli.options import (
    ClassOption,
    Common,
    DataOption,
    ModelName,
    Plotting,
    Reading,
    Seed,
    refuse_options,
)
from forestcli.cli.session import refuse_reading


def run(
    model: ModelName,
    reading: Reading,
    output: Plotting,
    session: Common,
    data: DataOption = None,
    group: Annotated[
        list[str] | None, Option(metavar="COLS", help="Shuffle these together; may be repeated.")
    ] = None,
    class_name: ClassOption = None,
    seed: Seed = 0,
) -> None:
    """Rank the features by how much shuffling each hurts. A tree gets rpart's score.

    Example: forestcli importance ozone --group Month,Day
    """
    from forestcli.explain.importance import Groups, importance
    from forestcli.view.pages.importance import importance_page

    stored = session.store.load(model)
    fitted, schema = stored.model, stored.model.schema
    groups = Groups.of(
        schema, [schema.feature_numbers([item]) for item in group or () if item.strip(", ")]
    )
    chosen = None if class_name is None else schema.class_number(class_name)
    given = None if data is None else session.rows(stored, data, reading, with_target=True)
    training = stored.kept_training if data is None and fitted.oob else None
    if data is None:
        refuse_reading(reading)
        if training is None:
            refuse_options("needs rows to shuffle. Add --data", class_=class_name)
    result = importance(fitted, given or training, groups, seed, session.workers)
    output.emit(
        importance_page(fitted, stored.version.label, result, data is None, chosen), session.talk
    )
