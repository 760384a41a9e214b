"""The store's contents."""

from pathlib import Path
from typing import Any

from forestcli.view.figures import percent, rounded
from forestcli.view.page import Block, Prose, Table


def _figure(metric: str, value: float | None) -> str:
    if not metric:
        return ""
    name = metric.removeprefix("oob_").removeprefix("estimated_").replace("_", " ")
    if name == "error":
        return f"error {percent(value)}"
    return f"{name.upper() if name in ('auc', 'rmse', 'mse') else name} {rounded(value, 3)}"


def _cells(model: dict[str, Any]) -> list[str]:
    size = model["bytes"] + model["data_bytes"]
    return [
        f"{model['name']}@{model['version']}",
        *(model[head] for head in ("tags", "kind", "task", "target")),
        _figure(model["metric"], model["value"]),
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB",
        model["created"][:16].replace("T", " "),
    ]


def store_blocks(folder: Path, models: list[dict[str, Any]]) -> list[Block]:
    if not models:
        return [Prose(f"There are no models in {folder.absolute()}.")]
    heads = ["model", "tags", "kind", "task", "target", "figure", "size", "created (UTC)"]
    return [Table(heads, list(map(_cells, models)), "<<<<<<><")]
