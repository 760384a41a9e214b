"""The store's contents."""

from forestcli.errors import StoreError
from forestcli.model.store import Store, Stored, Version
from forestcli.view.page import Block, Page, Prose, Table, columns_of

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


def _row(version: Version, tags: dict[str, int]) -> list:
    named = [
        version.name,
        version.number,
        " ".join(tag for tag, number in tags.items() if number == version.number),
    ]
    file = [version.path.stat().st_size, str(version.path)]
    try:
        stored = Stored.read(version)
    except StoreError:
        return [*named, "unreadable", "", "", *file, None, "", 0]
    model, data_bytes = stored.model, version.data_path.stat().st_size if stored.has_training else 0
    return [
        *named,
        model.kind,
        model.task,
        model.schema.target.name,
        *file,
        model.origin.rows,
        stored.created,
        data_bytes,
    ]


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def store_page(store: Store, only: str | None) -> Page:
    rows = []
    for name in [store.resolve(only).name] if only else store.names():
        for version in store.versions(name):
            try:
                rows.append(_row(version, store.tags(name)))
            except FileNotFoundError:  # removed while we were listing
                continue
    text = [
        [f"{row[0]}@{row[1]}", *row[2:6], _size(row[6] + row[10]), row[9][:16].replace("T", " ")]
        for row in rows
    ]
    block: Block = Table(
        ["model", "tags", "kind", "task", "target", "size", "created (UTC)"], text, "<<<<<><"
    )
    if not rows:
        block = Prose(f"There are no models in {store.folder.absolute()}.")
    return Page([block], columns_of(_HEADS, rows))
