from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Reading

if TYPE_CHECKING:
    from forestcli.cli.session import Session
    from forestcli.data.dataset import Dataset
    from forestcli.model.store import Stored
    from forestcli.view.page import Page

_PLOTTED_FEATURES, _PAIRED_FEATURES = 9, 4


def run(
    model: ModelName,
    out: Annotated[str, Option("--output", "-o", metavar="FILE", help="The HTML file to write.")],
    reading: Reading,
    session: Common,
    data: Annotated[
        str | None,
        Option(
            "--data", metavar="DATA", help="Test rows to evaluate on. [default: any held-out rows]"
        ),
    ] = None,
) -> None:
    """Write one offline HTML page: performance, importance, dependence, interactions and rules.

    Example: forestcli report churn -o churn.html
    """
    from forestcli.cli.destination import destination, require_not_data
    from forestcli.view.html import document

    require_not_data(out)
    stored = session.store.load(model)
    rows = session.rows(stored, data, reading, with_target=True)
    with destination(out) as file:
        sections = {"Performance": _performance(stored, None if data is None else rows, session)}
        sections |= _explanations(stored, rows, session)
        file.write(
            document(
                f"{stored.model.schema.target.name}: {stored.version.label}", dict(sections)
            ).encode()
        )
    session.talk.note(f"Saved {out}")


def _performance(stored: Stored, test_rows: Dataset | None, session: Session) -> list[Page]:
    from forestcli.cli.evaluate import measure
    from forestcli.view.pages.complexity import cp_page
    from forestcli.view.pages.model import model_page
    from forestcli.view.pages.tree import tree_page

    fitted, label = stored.model, stored.version.label
    training = stored.kept_training
    pages = [
        tree_page(fitted, label, training=training, diagram=True)
        if fitted.kind == "tree"
        else model_page(fitted, label, plot=True)
    ]
    if fitted.cart:
        pages.append(cp_page(fitted, label, fitted.cart.table, plot=False))
    if test_rows or (training and training.holdout):
        # A regression's plot would show single rows, which a report never does.
        pages.append(
            measure(stored, test_rows, session, baseline=False, plot=bool(fitted.schema.classes))
        )
    return pages


def _explanations(stored: Stored, given: Dataset, session: Session) -> dict[str, list[Page]]:
    from forestcli.explain.averages import Sampling
    from forestcli.explain.dependence import dependence, grid_for, plottable
    from forestcli.explain.importance import Groups, importance, ranked_features
    from forestcli.explain.interaction import leading_pairs, overall, pairwise
    from forestcli.explain.rules.pipeline import Pipeline, compare
    from forestcli.view.pages.dependence import Style, dependence_page
    from forestcli.view.pages.importance import importance_page
    from forestcli.view.pages.interaction import interaction_page
    from forestcli.view.pages.rules import list_page

    fitted, label, workers, outputs = (
        stored.model,
        stored.version.label,
        session.workers,
        stored.model.reported_outputs,
    )
    training = stored.kept_training
    rows, sections = training.data if training else given, {}
    if fitted.kind == "rules":
        leading = ranked_features(fitted, None, workers)
    else:
        ranking = importance(
            fitted, training if fitted.oob else None, Groups.of(fitted.schema), 0, workers
        )
        sections["Importance"], leading = (
            [importance_page(fitted, label, ranking, True)],
            ranking.order.tolist(),
        )
    leading = plottable(rows, leading)[:_PLOTTED_FEATURES]
    curves = dependence(
        fitted,
        rows,
        {feature: grid_for(fitted, rows, feature, None) for feature in leading},
        Sampling(),
        workers,
    )
    sections["Dependence"] = [dependence_page(fitted, label, curves, Style(outputs))]
    if len(leading) > 1:
        each = overall(fitted, rows, leading, Sampling(), workers)
        pairs = pairwise(
            fitted, rows, leading_pairs(each, outputs, _PAIRED_FEATURES), Sampling(), workers
        )
        sections["Interactions"] = [
            interaction_page(fitted, label, result, outputs) for result in (each, pairs)
        ]
    if fitted.kind != "rules":
        listed = Pipeline(fitted, rows, None, None, 0, workers).rule_list()
        rows_name = "training rows" if training else "rows, which the list was built on"
        sections["Rules"] = [
            list_page(
                listed,
                fitted,
                label,
                compare(listed, fitted, rows, workers),
                rows_name,
                training is not None,
            )
        ]
    return sections
