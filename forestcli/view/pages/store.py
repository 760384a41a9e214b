"""The store's contents."""

from pathlib import Path
from typing import Any

from forestcli.view.page import Block, Prose, Table


def _cells(model: dict[str, Any]) -> list[str]:
    size = model["bytes"] + model["data_bytes"]
    return [
        f"{model['name']}@{model['version']}",
        *(model[head] for head in ("tags", "kind", "task", "target")),
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB",
        model["created"][:16].replace("T", " "),
    ]


def store_blocks(folder: Path, models: list[dict[str, Any]]) -> list[Block]:
    if not models:
        return [Prose(f"There are no models in {folder.absolute()}.")]
    heads = ["model", "tags", "kind", "task", "target", "size", "created (UTC)"]
    return [Table(heads, list(map(_cells, models)), "<<<<<><")]
