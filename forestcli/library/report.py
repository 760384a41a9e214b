"""One HTML page: a plain summary first, then the evidence, and technical detail last."""

import os
from typing import TYPE_CHECKING, Unpack

from forestcli.library.options import Reading, checked

if TYPE_CHECKING:
    from forestcli.data.reader import Data
    from forestcli.library.fitted import FittedModel


@checked
def report(
    fitted: "FittedModel",
    output: str | os.PathLike[str] | None = None,
    *,
    data: "Data | None" = None,
    **reading: Unpack[Reading],
) -> str:
    """One offline HTML page. It is returned, and written to output if that is given."""
    from forestcli.library.report_sections import sections
    from forestcli.view.destination import require_not_data, write_text
    from forestcli.view.html import document

    require_not_data(output)
    model = fitted.model
    title, subtitle = f"Predicting {model.task.target}", f"{fitted.label}, {model.predictor.title}"
    page = document(title, subtitle, sections(fitted, data, reading))
    if output is not None:
        write_text(output, [page])
        fitted.note(f"Saved {output}")
    return page
