"""A linear or logistic model's coefficients."""

from typing import Any

from forestcli.learn.linear import Linear
from forestcli.model.model import Model
from forestcli.score.evaluation import ratio
from forestcli.view.figures import rounded
from forestcli.view.page import Block, Heading, Prose, Table

_MOST_TERMS, _MOST_COLUMNS = 40, 6


def coefficient_blocks(model: Model, linear: Linear, extra: dict[str, Any]) -> list[Block]:
    names, classes = ["(intercept)", *(term.name for term in linear.terms)], model.schema.classes
    if linear.errors is not None:
        estimates = linear.coefficients[:, 0]
        columns = {
            "coefficient": estimates,
            "std_error": linear.errors,
            "t": ratio(estimates, linear.errors),
        }
    elif model.positive is not None:
        columns = {
            "coefficient": linear.coefficients[:, model.positive]
            - linear.coefficients[:, 1 - model.positive]
        }
    else:
        columns = {
            f"coefficient_{name}": column
            for name, column in zip(classes, linear.coefficients.T, strict=True)
        }
    extra["coefficients"] = [
        {"term": name, **{head: values[i] for head, values in columns.items()}}
        for i, name in enumerate(names)
    ]
    shown = dict(list(columns.items())[:_MOST_COLUMNS])
    rows = [
        [name, *(rounded(values[i], 5) for values in shown.values())]
        for i, name in enumerate(names[:_MOST_TERMS])
    ]
    heads = ["term", *(head.removeprefix("coefficient_").replace("std_", "std ") for head in shown)]
    title = (
        "Linear model"
        if not classes
        else "Logistic model"
        + ("" if model.positive is None else f", log-odds of {classes[model.positive]}")
    )
    note = (
        f"On the training rows: {'McFadden ' * bool(classes)}R² {rounded(linear.r2)}, adjusted R² "
        f"{rounded(linear.adjusted_r2)}."
    )
    note += " --format json has all the coefficients." * (
        len(names) > _MOST_TERMS or len(shown) < len(columns)
    )
    return [Heading(title), Table(heads, rows, "<" + ">" * len(shown)), Prose(note)]
