"""The store: open, list, tag and delete its models."""

import os
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from forestcli.errors import StoreError
from forestcli.library.fitted import FittedModel
from forestcli.library.option_rules import whole
from forestcli.library.options import check_option, checked
from forestcli.library.result import Result
from forestcli.library.session import Folder, Session

if TYPE_CHECKING:
    from forestcli.model.stored import Version

_HEADS = "name version tags kind task target bytes path rows created data_bytes metric value"


@checked
def load(
    model: str | os.PathLike[str], *, store: Folder = None, jobs: int | None = None
) -> FittedModel:
    """Open a stored name, name@3, name@tag, or a .joblib file."""
    return FittedModel.open(os.fspath(model), Session(store, jobs))


@checked
def models(store: Folder = None) -> "Models":
    """The store, to list, tag and delete its models."""
    return Models(Session(store))


class Models:
    def __init__(self, session: Session) -> None:
        self._store, self._listener = session.store, session.listener

    def __repr__(self) -> str:
        return repr(self.list())

    @checked
    def tag(self, model: str, tag: str, *, delete: bool = False) -> None:
        """Point a tag at a version. Later fits leave it where it is."""
        if delete:
            self._store.untag(model, tag)
            self._listener.note(f"Removed the tag {tag}")
        else:
            version = self._store.tag(model, tag)
            self._listener.note(f"{version.name}@{tag} is now {version.label}")

    @checked
    def rm(self, model: str, *, force: bool = False) -> list[str]:
        """Delete name@3, or all versions of a name. Returns their labels."""
        return self._deleted(self._store.remove(model, force))

    def gc(self, *, keep: int = 1, dry_run: bool = False) -> list[str]:
        """Delete all but the newest and the tagged versions. Returns their labels.

        With dry_run, nothing is deleted.
        """
        keep = check_option("keep", keep, whole(1))
        self._warn_of_unreadable()
        if dry_run:
            return [version.label for version in self._store.garbage(keep)]
        return self._deleted(self._store.collect_garbage(keep))

    def _deleted(self, versions: "list[Version]") -> list[str]:
        for version in versions:
            self._listener.note(f"Deleted {version.label}")
        return [version.label for version in versions]

    def _warn_of_unreadable(self) -> None:
        for folder in self._store.unreadable():
            self._listener.warn(f"{folder} was left out: you have no permission to read it.")

    @checked
    def list(self, name: str | None = None) -> Result:
        """Every version of every model, or of one."""
        from forestcli.view.pages.store import store_blocks

        store, found = self._store, []
        if name is None:
            self._warn_of_unreadable()
        for each in [store.resolve(name).name] if name else store.names():
            for version in store.versions(each):
                with suppress(FileNotFoundError):  # removed while we were listing
                    found.append(_described(version, store.tags(each)))
        table = {head: [model[head] for model in found] for head in _HEADS.split()}
        return Result(dict(table), partial(store_blocks, store.folder, found))


def _described(version: "Version", tags: dict[str, int]) -> dict[str, Any]:
    from forestcli.model.stored import Stored
    from forestcli.score.fit_figures import headline

    facts = dict.fromkeys(_HEADS.split(), "") | {
        "name": version.name,
        "version": version.number,
        "tags": " ".join(tag for tag, number in tags.items() if number == version.number),
        "bytes": version.path.stat().st_size,
        "path": str(version.path),
    }
    try:
        stored = Stored.read(version)
    except StoreError:
        return facts | {"kind": "unreadable", "rows": None, "data_bytes": 0, "value": None}
    metric, value = headline(stored.model) or ("", None)
    return facts | {
        "kind": stored.model.predictor.kind,
        "task": stored.model.task.name,
        "target": stored.model.task.target,
        "rows": stored.model.origin.rows,
        "created": stored.created,
        "metric": metric,
        "value": value,
        "data_bytes": version.data_path.stat().st_size if stored.has_training else 0,
    }
