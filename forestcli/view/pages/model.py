"""What show prints for each kind of model."""

from forestcli.model.model import Model, Training
from forestcli.view.page import Page


def model_page(
    model: Model, label: str, training: Training | None = None, plot: bool = False
) -> Page:
    if model.kind == "forest":
        from forestcli.view.pages.forest import forest_page

        return forest_page(model, label, plot)
    if model.kind == "tree":
        from forestcli.view.pages.tree import tree_page

        return tree_page(model, label, training=training)
    from forestcli.view.pages.rules import stored_list_page

    return stored_list_page(model, label)
