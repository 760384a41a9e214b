"""Friedman's H, with bars."""

import numpy as np

from forestcli.explain.interaction import Interaction
from forestcli.model.model import Model
from forestcli.view.figures import aligned
from forestcli.view.page import Bars, Block, Heading, Page, Prose, Table, columns_of
from forestcli.view.pages.common import output_label, sampling_warnings
from forestcli.view.pages.importance import MOST_BARS


def interaction_page(model: Model, label: str, result: Interaction, outputs: list[int]) -> Page:
    names, classes = model.schema.names, model.schema.classes
    paired = len(result.terms[0]) == 2
    rows: list[list] = []
    for output in outputs:
        for term, h2, strength in zip(result.terms, *result.measures([output]), strict=True):
            rows.append(
                [
                    names[term[0]],
                    h2,
                    strength,
                    *[names[term[-1]]] * paired,
                    *classes[output : output + 1],
                ]
            )
    heads = ["feature", "h2", "strength", *["feature2"] * paired, *["class"] * bool(classes)]
    table = columns_of(heads, sorted(rows, key=lambda row: -row[2]))

    h2, strength = result.measures(outputs)
    order = np.argsort(-strength, kind="stable")[:MOST_BARS]
    terms = [" : ".join(names[feature] for feature in result.terms[i]) for i in order]
    unit = (
        output_label(model, outputs[0]) if len(outputs) == 1 else "probability, pooled over classes"
    )
    title = f"{label}: interaction " + ("in pairs" if paired else "of each feature with all others")
    cells = zip(
        terms, (f"{value:.4f}" for value in h2[order]), aligned(strength[order]), strict=True
    )
    bars = Bars(title, f"strength, in {unit}", terms, strength[order])
    whole = "the pair's joint effect" if paired else "the prediction's variance"
    blocks: list[Block] = [
        Heading(title),
        Table(
            ["pair" if paired else "feature", "H²", "strength"], list(map(list, cells)), "<>>", bars
        ),
        Prose(
            f"H² is the share of {whole} that the interaction explains; "
            "iml prints its square root. strength is the interaction's own standard deviation."
        ),
    ]
    return Page(
        blocks,
        table,
        {"model": label, "rows_used": result.rows},
        sampling_warnings(result.rows, result.n_available),
    )
