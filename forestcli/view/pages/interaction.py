"""Friedman's H, with bars."""

import numpy as np

from forestcli.explain.interaction import Interaction
from forestcli.model.model import Model
from forestcli.view.figures import aligned
from forestcli.view.page import Bars, Block, Heading, Prose, Table, rows_of
from forestcli.view.pages.importance import MOST_BARS


def interaction_blocks(
    model: Model, label: str, result: Interaction, outputs: list[int]
) -> list[Block]:
    names, paired = model.schema.names, result.is_paired
    h2, strength = result.measures(outputs)
    order = np.argsort(-strength, kind="stable")[:MOST_BARS]
    terms = [" : ".join(names[feature] for feature in result.terms[i]) for i in order]
    unit = "probability, pooled over classes"
    if len(outputs) == 1:
        unit = model.task.output_name(outputs[0])
    title = f"{label}: interaction " + ("in pairs" if paired else "of each feature with all others")
    rows = rows_of(terms, (f"{value:.4f}" for value in h2[order]), aligned(strength[order]))
    bars = Bars(title, f"strength, in {unit}", terms, strength[order])
    whole = "the pair's joint effect" if paired else "the prediction's variance"
    return [
        Heading(title),
        Table(["pair" if paired else "feature", "H²", "strength"], rows, "<>>", bars),
        Prose(
            f"H² is the share of {whole} that the interaction explains; "
            "iml prints its square root. strength is the interaction's own standard deviation."
        ),
    ]
