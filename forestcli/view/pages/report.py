"""The sections of the HTML report."""

from forestcli.explain.overview import Overview
from forestcli.model.model import Model, Training
from forestcli.view.page import Page
from forestcli.view.pages.complexity import cp_page
from forestcli.view.pages.dependence import Style, dependence_page
from forestcli.view.pages.importance import importance_page
from forestcli.view.pages.interaction import interaction_page
from forestcli.view.pages.model import model_page
from forestcli.view.pages.rules import list_page
from forestcli.view.pages.tree import tree_page


def performance_pages(model: Model, label: str, training: Training | None) -> list[Page]:
    if model.kind != "tree":
        return [model_page(model, label, plot=True)]
    pages = [tree_page(model, label, training=training, diagram=True)]
    if model.cart:
        pages.append(cp_page(model, label, model.cart.table, plot=False))
    return pages


def explanation_sections(
    model: Model, label: str, found: Overview, on_training: bool
) -> dict[str, list[Page]]:
    outputs, sections = model.reported_outputs, {}
    if found.importance:
        sections["Importance"] = [importance_page(model, label, found.importance, out_of_bag=True)]
    sections["Dependence"] = [dependence_page(model, label, found.dependence, Style(outputs))]
    if found.interactions:
        sections["Interactions"] = [
            interaction_page(model, label, each, outputs) for each in found.interactions
        ]
    if found.rules:
        listed, comparison = found.rules
        rows_name = "training rows" if on_training else "rows, which the list was built on"
        sections["Rules"] = [list_page(listed, model, label, comparison, rows_name, on_training)]
    return sections
