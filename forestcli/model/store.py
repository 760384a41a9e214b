"""Named, versioned models in a folder.

NAME/3.joblib, NAME/3.data.joblib    version 3, and its training rows
NAME/3.removed                       keeps a deleted version's number from being reused
NAME/prod.tag                        holds a version number
"""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from forestcli import __version__
from forestcli.errors import StoreError, UsageError
from forestcli.files import TEMPORARY_SUFFIX, replacing, temporary_file
from forestcli.model.file import damage_reported, write_file
from forestcli.model.model import Model, Training
from forestcli.model.stored import DATA_SUFFIX, Stored, Version
from forestcli.phrases import listed, nearest, quoted

_NAME = re.compile(r"\w[\w.+-]{0,99}")
_MODEL, _REMOVED, _TAG = ".joblib", ".removed", ".tag"
_ABANDONED_AFTER_SECONDS = 3600


def check_name(name: str, what: str = "name") -> None:
    if not _NAME.fullmatch(name) or name.endswith(_MODEL) or (what == "tag" and name.isdigit()):
        raise UsageError(
            f"{quoted(name)} cannot be a {what}. "
            "Use up to 100 letters, digits and . _ + -, starting with a letter."
        )


def name_from_path(path: str) -> str:
    stem = re.sub(
        r"(\.(csv|tsv|txt|parquet|joblib|pkl|pickle|gz|zst|bz2|xz))+$",
        "",
        Path(path).name,
        flags=re.IGNORECASE,
    )
    is_pipe = path == "-" or path.startswith(("/dev/", "/proc/"))
    return "model" if is_pipe else re.sub(r"[^\w.+-]+", "-", stem).strip(".+-")[:80] or "model"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def names(self) -> list[str]:
        return sorted(
            path.name
            for path in self.folder.glob("*")
            if path.is_dir() and self.versions(path.name)
        )

    def versions(self, name: str) -> list[Version]:
        return [self._version(name, number) for number in self._numbers(name, _MODEL)]

    def tags(self, name: str) -> dict[str, int]:
        found = {}
        for path in sorted((self.folder / name).glob("*" + _TAG)):
            with damage_reported(path):
                found[path.stem] = int(path.read_text())
        return found

    def resolve(self, reference: str) -> Version:
        """name, name@3, name@tag, or the path of a .joblib file."""
        if reference.endswith(_MODEL) or os.sep in reference:
            if not Path(reference).is_file():
                raise StoreError(f"There is no model file {reference!r}. Check the path.")
            return Version(name_from_path(reference), None, Path(reference))
        name, at, wanted = reference.partition("@")
        versions = self.versions(name) if _NAME.fullmatch(name) else []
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
        existing = next(path for path in (self.folder / name).absolute().parents if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise StoreError(
                f"Cannot save in {existing}. "
                "Point --store or FORESTCLI_STORE at a folder you can write to."
            )

    def save(self, name: str, model: Model, training: Training | None) -> Stored:
        """Publish the next version. It never overwrites, and is visible only once whole."""
        check_name(name)
        about = {
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "forestcli": __version__,
        }
        with self._failure_reported(), contextlib.ExitStack() as files:
            self._create_folder()
            data_file, data_path = files.enter_context(temporary_file(self.folder, 0o600))
            model_file, model_path = files.enter_context(temporary_file(self.folder, 0o600))
            data_checksum = None if training is None else write_file(data_file, training, {})
            write_file(model_file, model, {**about, "data_checksum": data_checksum})
            version = self._publish(name, model_path, data_path)
            if training is None:
                version.data_path.unlink()
        return Stored(version, model, about["created"], data_checksum)

    def tag(self, reference: str, tag: str) -> Version:
        check_name(tag, "tag")
        version = self._stored_version(reference)
        with replacing(version.path.with_name(tag + _TAG)) as file:
            file.write(b"%d\n" % (version.number or 0))
        return version

    def untag(self, name: str, tag: str) -> None:
        version = self._stored_version(f"{name.partition('@')[0]}@{tag}")
        check_name(tag, "tag")
        version.path.with_name(tag + _TAG).unlink()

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

    def collect_garbage(self, keep: int) -> list[Version]:
        """Delete all but the newest and the tagged versions, and what killed saves left behind."""
        doomed = []
        for name in self.names():
            for version in self.versions(name)[:-keep]:
                if version.number not in self.tags(name).values():
                    self._delete(version)
                    doomed.append(version)
        for path in self._leftovers():
            with contextlib.suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                    path.unlink()
        return doomed

    def _leftovers(self) -> Iterator[Path]:
        yield from self.folder.glob(f".forestcli-*{TEMPORARY_SUFFIX}")
        for path in self.folder.glob(f"*/*{DATA_SUFFIX}"):
            number = path.name.removesuffix(DATA_SUFFIX)
            if number.isdecimal() and not path.with_name(number + _MODEL).exists():
                yield path

    def _version(self, name: str, number: int) -> Version:
        return Version(name, number, self.folder / name / f"{number}{_MODEL}")

    def _numbers(self, name: str, *endings: str) -> list[int]:
        files = [path.name.partition(".") for path in (self.folder / name).glob("*")]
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

    def _create_folder(self) -> None:
        with contextlib.suppress(FileExistsError):
            self.folder.mkdir(mode=0o700, parents=True)
            (self.folder / ".gitignore").write_text("*\n")

    def _publish(self, name: str, model_path: Path, data_path: Path) -> Version:
        """Linking fails if the name is taken, so the data file claims a number for this save."""
        (self.folder / name).mkdir(mode=0o700, exist_ok=True)
        while True:
            version = self._version(
                name, max(self._numbers(name, _MODEL, DATA_SUFFIX, _REMOVED), default=0) + 1
            )
            with contextlib.suppress(FileExistsError):
                os.link(data_path, version.data_path)
                try:
                    os.link(model_path, version.path)
                except OSError:
                    version.data_path.unlink()
                    raise
                return version

    def _delete(self, version: Version) -> None:
        version.path.with_suffix(_REMOVED).touch()
        version.path.unlink(missing_ok=True)
        version.data_path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def _failure_reported(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot save in {self.folder}: {error.strerror}. Nothing was stored. "
                "Free some space (`forestcli models gc`), or choose another --store."
            ) from None
