"""One HTML page, made of the other commands' results."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from forestcli.library.interact import pairs_among
from forestcli.library.options import Reading, checked
from forestcli.library.result import Result
from forestcli.library.session import Listener

if TYPE_CHECKING:
    from collections.abc import Callable

    from forestcli.data.dataset import Dataset
    from forestcli.data.reader import Data
    from forestcli.library.fitted import FittedModel
    from forestcli.view.page import Page

_PLOTTED_FEATURES, _PAIRED_FEATURES = 9, 4


class _Recorder(Listener):
    """Keeps a command's messages for the page, and passes its progress on."""

    def __init__(self, listener: Listener) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._listener = listener

    def note(self, text: str) -> None:
        self.notes.append(text)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def progress(self, label: str, done: int, total: int) -> None:
        self._listener.progress(label, done, total)


def _page(fitted: "FittedModel", command: "Callable[[FittedModel], Result]") -> "Page":
    from forestcli.view.page import Page, Prose

    heard = _Recorder(fitted.session.listener)
    result = command(replace(fitted, session=replace(fitted.session, listener=heard)))
    return Page([*result.blocks, *map(Prose, heard.notes)], heard.warnings)


@checked
def report(
    fitted: "FittedModel",
    output: str | os.PathLike[str] | None = None,
    *,
    data: "Data | None" = None,
    **reading: Unpack[Reading],
) -> str:
    """One offline HTML page. It is returned, and written to output if that is given."""
    from forestcli.view.destination import require_not_data, write_text
    from forestcli.view.html import document

    require_not_data(output)
    rows, training = fitted.rows(data, reading, with_target=True), fitted.kept_training()
    sections = {"Performance": _performance(fitted, None if data is None else rows)}
    sections |= _explanations(fitted, None if training else rows)
    page = document(f"{fitted.model.task.target}: {fitted.label}", sections)
    if output is not None:
        write_text(output, [page])
        fitted.note(f"Saved {output}")
    return page


def _performance(fitted: "FittedModel", test_rows: "Dataset | None") -> "list[Page]":
    from forestcli.model.cart import Cart
    from forestcli.model.task import Classification

    model = fitted.model
    is_tree = model.predictor.kind == "tree"
    pages = [_page(fitted, lambda m: m.show(plot=model.oob is not None, diagram=is_tree))]
    if isinstance(model.predictor, Cart):
        pages.append(_page(fitted, lambda m: m.printcp()))
    if test_rows or (model.origin.holdout_rows and fitted.kept_training()):
        # A regression's plot would show single rows, which a report never does.
        plot = isinstance(model.task, Classification)
        pages.append(_page(fitted, lambda m: m.evaluate(test_rows, plot=plot)))
    return pages


def _explanations(fitted: "FittedModel", rows: "Dataset | None") -> "dict[str, list[Page]]":
    """On these rows, or else the training rows."""
    from forestcli.model.predictor import TreeModel

    has_trees, sections = isinstance(fitted.model.predictor, TreeModel), {}
    if has_trees:
        sections["Importance"] = [_page(fitted, lambda m: m.importance())]
    sections["Dependence"] = [_page(fitted, lambda m: m.pdp(top=_PLOTTED_FEATURES, data=rows))]
    if len(fitted.features) > 1:
        strongest: list[str] = []

        def overall(model: "FittedModel") -> Result:
            result = model.interact(top=_PLOTTED_FEATURES, data=rows)
            strongest.extend(dict.fromkeys(result.table["feature"]))
            return result

        sections["Interactions"] = [_page(fitted, overall)]
        if len(paired := strongest[:_PAIRED_FEATURES]) > 1:
            sections["Interactions"].append(_page(fitted, lambda m: pairs_among(m, paired, rows)))
    if has_trees:
        sections["Rules"] = [_page(fitted, lambda m: m.rules(rows))]
    return sections
