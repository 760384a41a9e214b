"""The store's contents."""

from contextlib import suppress
from typing import Any

from forestcli.errors import StoreError
from forestcli.model.store import Store
from forestcli.model.stored import Stored, Version
from forestcli.view.page import Block, Page, Prose, Table

_HEADS = [
    "name",
    "version",
    "tags",
    "kind",
    "task",
    "target",
    "bytes",
    "path",
    "rows",
    "created",
    "data_bytes",
]


def _described(version: Version, tags: dict[str, int]) -> dict[str, Any]:
    facts = {
        "name": version.name,
        "version": version.number,
        "tags": " ".join(tag for tag, number in tags.items() if number == version.number),
        "bytes": version.path.stat().st_size,
        "path": str(version.path),
    }
    try:
        stored = Stored.read(version)
    except StoreError:
        return (
            dict.fromkeys(_HEADS, "")
            | facts
            | {"kind": "unreadable", "rows": None, "data_bytes": 0}
        )
    return facts | {
        "kind": stored.model.kind,
        "task": stored.model.task,
        "target": stored.model.schema.target.name,
        "rows": stored.model.origin.rows,
        "created": stored.created,
        "data_bytes": version.data_path.stat().st_size if stored.has_training else 0,
    }


def _cells(model: dict[str, Any]) -> list[str]:
    size = model["bytes"] + model["data_bytes"]
    return [
        f"{model['name']}@{model['version']}",
        *(model[head] for head in ("tags", "kind", "task", "target")),
        f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB",
        model["created"][:16].replace("T", " "),
    ]


def store_page(store: Store, only: str | None) -> Page:
    models = []
    for name in [store.resolve(only).name] if only else store.names():
        for version in store.versions(name):
            with suppress(FileNotFoundError):  # removed while we were listing
                models.append(_described(version, store.tags(name)))
    heads = ["model", "tags", "kind", "task", "target", "size", "created (UTC)"]
    block: Block = Table(heads, list(map(_cells, models)), "<<<<<><")
    if not models:
        block = Prose(f"There are no models in {store.folder.absolute()}.")
    return Page([block], {head: [model[head] for model in models] for head in _HEADS})
