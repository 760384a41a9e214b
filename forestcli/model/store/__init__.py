"""Named, versioned models in a folder.

NAME/3.joblib, NAME/3.data.joblib    version 3, and its training rows
NAME/3.removed                       keeps a deleted version's number from being reused
NAME/prod.tag                        holds a version number
"""

import contextlib
import os
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from forestcli.errors import StoreError, UsageError
from forestcli.files import (
    TEMPORARY_SUFFIX,
    atomic_file,
    sync_file,
    sync_folder,
    temporary_file,
    temporary_name,
)
from forestcli.model.file import damage_reported, write_file
from forestcli.model.model import Model, Training
from forestcli.model.store.disk import (
    create_store,
    failure_reported,
    hard_link,
    listing,
    mode_within,
    nearest_existing,
)
from forestcli.model.store.names import (
    MODEL_SUFFIX,
    NAME,
    REMOVED_SUFFIX,
    TAG_SUFFIX,
    check_name,
    name_from_path,
)
from forestcli.model.stored import DATA_SUFFIX, HeldFile, Stored, Version
from forestcli.phrases import listed, nearest, quoted
from forestcli.version import __version__

_ABANDONED_AFTER_SECONDS = 3600


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        return [
            path.name
            for path in listing(self.folder)
            if os.access(path, os.R_OK | os.X_OK) and self.versions(path.name)
        ]

    def unreadable(self) -> list[Path]:
        """Folders that may hold models, but are closed to this user."""
        return [
            path
            for path in listing(self.folder)
            if path.name != "lost+found"
            and path.is_dir()
            and not os.access(path, os.R_OK | os.X_OK)
        ]

    def versions(self, name: str) -> list[Version]:
        return [self._version(name, number) for number in self._numbers(name, MODEL_SUFFIX)]

    def tags(self, name: str) -> dict[str, int]:
        found = {}
        for path in listing(self.folder / name):
            if path.suffix == TAG_SUFFIX:
                with contextlib.suppress(FileNotFoundError), damage_reported(path):
                    found[path.stem] = int(path.read_text())
        return found

    def resolve(self, reference: str) -> Version:
        """name, name@3, name@tag, or the path of a .joblib file."""
        if reference.endswith(MODEL_SUFFIX) or os.sep in reference:
            with contextlib.suppress(FileNotFoundError), damage_reported(Path(reference)):
                os.stat(reference)  # a forbidden file is not a missing one
            if not Path(reference).is_file():
                raise StoreError(f"There is no model file {reference!r}. Check the path.")
            return Version(name_from_path(reference), None, Path(reference))
        name, at, wanted = reference.partition("@")
        versions = self.versions(name) if NAME.fullmatch(name) else []
        if not versions:
            similar = nearest(name, self.names())
            hint = (
                f"Did you mean {quoted(similar)}? If not, point" if similar else "Fit one, or point"
            )
            raise StoreError(
                f"There is no model {quoted(name)} in {self.folder.absolute()}. "
                f"{hint} --store or FORESTCLI_STORE at the right folder."
            )
        if not at:
            return versions[-1]
        number = int(wanted) if wanted.isdecimal() else self.tags(name).get(wanted)
        for version in versions:
            if version.number == number:
                return version
        known = [*self.tags(name), *(str(version.number) for version in reversed(versions))]
        raise StoreError(
            f"{quoted(name)} has no version or tag {quoted(wanted)}. Choose from {listed(known)}."
        )

    def load(self, reference: str) -> Stored:
        try:
            return Stored.read(self.resolve(reference))
        except FileNotFoundError:  # a refit and gc came between finding it and opening it
            return Stored.read(self.resolve(reference))

    def prepare(self, name: str) -> None:
        """Fail now, rather than after a long fit, if the name or the folder will not do."""
        check_name(name)
        top, inner = nearest_existing(self.folder), nearest_existing(self.folder / name)
        with failure_reported(f"save in {inner}"), temporary_file(top, 0o600) as (_, path):
            link = temporary_name(inner)
            try:
                hard_link(path, link)
            finally:
                link.unlink(missing_ok=True)

    def save(self, name: str, model: Model, training: Training | None) -> Stored:
        """Publish the next version. It never overwrites, and is visible only once whole."""
        check_name(name)
        about = {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "forestcli": __version__,
        }
        with (
            failure_reported(f"save in {self.folder}", "Nothing was stored. "),
            contextlib.ExitStack() as files,
        ):
            create_store(self.folder)
            mode = mode_within(self.folder, 0o666)
            data_file, data_path = files.enter_context(temporary_file(self.folder, mode))
            model_file, model_path = files.enter_context(temporary_file(self.folder, mode))
            data_checksum = None if training is None else write_file(data_file, training, {})
            write_file(model_file, model, {**about, "data_checksum": data_checksum})
            sync_file(data_file)
            sync_file(model_file)
            held_data = HeldFile(data_path)
            version = self._publish(name, model_path, data_path)
            if training is None:
                version.data_path.unlink(missing_ok=True)
        return Stored(version, model, about["created"], data_checksum, held_data)

    def tag(self, reference: str, tag: str) -> Version:
        check_name(tag, "tag")
        version = self._stored_version(reference)
        with (
            failure_reported(f"tag {version.label} in {self.folder}"),
            atomic_file(
                version.path.with_name(tag + TAG_SUFFIX), mode_within(self.folder, 0o666)
            ) as file,
        ):
            file.write(b"%d\n" % (version.number or 0))
        return version

    def untag(self, name: str, tag: str) -> None:
        version = self._stored_version(f"{name.partition('@')[0]}@{tag}")
        check_name(tag, "tag")
        with failure_reported(f"remove the tag {tag} in {self.folder}"):
            version.path.with_name(tag + TAG_SUFFIX).unlink()
            sync_folder(version.path.parent)

    def remove(self, reference: str, force: bool) -> list[Version]:
        """One version, or every version of a bare name."""
        version = self._stored_version(reference)
        doomed = [version] if "@" in reference else self.versions(version.name)
        numbers = {version.number for version in doomed}
        tags = [tag for tag, number in self.tags(version.name).items() if number in numbers]
        if tags and not force:
            raise StoreError(
                f"{reference} is tagged {listed(tags)}, so may be in use. "
                "Move the tag, or pass --force."
            )
        for tag in tags:
            self.untag(version.name, tag)
        for each in doomed:
            self._delete(each)
        return doomed

    def garbage(self, keep: int) -> Iterator[Version]:
        """All but the newest and the tagged versions."""
        for name in self.names():
            for version in self.versions(name)[:-keep]:
                if version.number not in self.tags(name).values():
                    yield version

    def collect_garbage(self, keep: int) -> list[Version]:
        """Delete those, and what killed saves left behind."""
        doomed = []
        for version in self.garbage(keep):
            self._delete(version)
            doomed.append(version)
        for path in self._leftovers():
            with contextlib.suppress(FileNotFoundError, PermissionError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
        return doomed

    def _leftovers(self) -> Iterator[Path]:
        yield from self.folder.glob(f".forestcli-*{TEMPORARY_SUFFIX}")
        yield from self.folder.glob(f"*/.forestcli-*{TEMPORARY_SUFFIX}")
        for path in self.folder.glob(f"*/*{DATA_SUFFIX}"):
            number = path.name.removesuffix(DATA_SUFFIX)
            if number.isdecimal() and not path.with_name(number + MODEL_SUFFIX).exists():
                yield path

    def _version(self, name: str, number: int) -> Version:
        return Version(name, number, self.folder / name / f"{number}{MODEL_SUFFIX}")

    def _numbers(self, name: str, *endings: str) -> list[int]:
        files = [path.name.partition(".") for path in listing(self.folder / name)]
        return sorted(
            int(number)
            for number, dot, rest in files
            if number.isdecimal() and dot + rest in endings
        )

    def _stored_version(self, reference: str) -> Version:
        version = self.resolve(reference)
        if version.number is None:
            raise UsageError(
                f"{reference} is a file. "
                "Name a model of the store, as `forestcli models list` shows it."
            )
        return version

    def _publish(self, name: str, model_path: Path, data_path: Path) -> Version:
        """Linking fails if the name is taken, so the data file claims a number for this save."""
        folder = self.folder / name
        folder.mkdir(mode=mode_within(self.folder, 0o777), exist_ok=True)
        sync_folder(self.folder)
        while True:
            version = self._version(
                name,
                max(self._numbers(name, MODEL_SUFFIX, DATA_SUFFIX, REMOVED_SUFFIX), default=0) + 1,
            )
            with contextlib.suppress(FileExistsError), contextlib.ExitStack() as undo:
                for temporary, path in ((data_path, version.data_path), (model_path, version.path)):
                    hard_link(temporary, path)
                    undo.callback(path.unlink)
                    sync_folder(folder)
                undo.pop_all()
                return version

    def _delete(self, version: Version) -> None:
        with failure_reported(f"delete {version.label} in {self.folder}"):
            version.path.with_suffix(REMOVED_SUFFIX).touch(mode_within(self.folder, 0o666))
            sync_folder(version.path.parent)
            version.path.unlink(missing_ok=True)
            version.data_path.unlink(missing_ok=True)
