from typing import Annotated

from typer import Option

from forestcli.cli.options import Common, ModelName, Reading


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
    from forestcli.cli.evaluate import measure
    from forestcli.explain.overview import overview
    from forestcli.view.html import document
    from forestcli.view.pages.report import explanation_sections, performance_pages

    require_not_data(out)
    stored = session.store.load(model)
    fitted, label, training = stored.model, stored.version.label, stored.kept_training
    rows = session.rows(stored, data, reading, with_target=True)
    with destination(out) as file:
        performance = performance_pages(fitted, label, training)
        if data is not None or (training and training.holdout):
            # A regression's plot would show single rows, which a report never does.
            plot, test_rows = bool(fitted.schema.classes), None if data is None else rows
            performance.append(measure(stored, test_rows, session, baseline=False, plot=plot))
        found = overview(fitted, training.data if training else rows, training, session.workers)
        sections = explanation_sections(fitted, label, found, on_training=training is not None)
        title = f"{fitted.schema.target.name}: {label}"
        file.write(document(title, {"Performance": performance, **sections}).encode())
    session.talk.note(f"Saved {out}")
