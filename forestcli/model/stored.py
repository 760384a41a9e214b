"""A model as it lies on disk, with its training rows beside it."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BufferedReader
from pathlib import Path

from forestcli.files import note_input
from forestcli.model.checks import require
from forestcli.model.file import damage_reported, read_file
from forestcli.model.model import Model, Training

DATA_SUFFIX = ".data.joblib"


@dataclass(frozen=True)
class Version:
    name: str
    number: int | None  # None for a file outside the store
    path: Path

    @property
    def label(self) -> str:
        return self.path.name if self.number is None else f"{self.name}@{self.number}"

    @property
    def data_path(self) -> Path:
        return self.path.with_suffix(DATA_SUFFIX)


class HeldFile:
    """Keeps a file open, so that it can still be read after `models gc` has deleted it."""

    def __init__(self, path: Path) -> None:
        self.file: BufferedReader | None = None
        with suppress(OSError):  # reported only if the file turns out to be needed
            self.file = open(path, "rb")  # noqa: SIM115 - closed with this object

    def __del__(self) -> None:
        if self.file:
            self.file.close()


@dataclass(frozen=True, eq=False)
class Stored:
    version: Version
    model: Model
    created: str
    data_checksum: str | None
    held_data: HeldFile | None = None

    @classmethod
    def read(cls, version: Version) -> "Stored":
        note_input(version.path)
        note_input(version.data_path)
        held_data = HeldFile(version.data_path)  # first, because gc deletes it last
        contents = read_file(version.path)
        with damage_reported(version.path):
            require(isinstance(contents.value, Model), "contents")
            contents.value.check()
            about = contents.about
            return cls(version, contents.value, about["created"], about["data_checksum"], held_data)

    @property
    def _data_file(self) -> BufferedReader | None:
        return self.held_data.file if self.held_data else None

    @property
    def has_training(self) -> bool:
        if self.data_checksum is None:
            return False
        return self._data_file is not None or self.version.data_path.exists()

    @cached_property
    def training(self) -> Training | None:
        """Read and checked once, however many steps of a command ask for it."""
        if not self.has_training:
            return None
        contents = read_file(self.version.data_path, self._data_file)
        with damage_reported(self.version.data_path):
            if contents.checksum != self.data_checksum:
                raise ValueError("it belongs to another model")
            require(isinstance(contents.value, Training), "contents")
            contents.value.check(self.model)
        training: Training = contents.value
        return training
