"""A model as it lies on disk, with its training rows beside it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from forestcli.errors import StoreError
from forestcli.model.checks import check_model, check_training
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


@dataclass(frozen=True, eq=False)
class Stored:
    version: Version
    model: Model
    created: str
    data_checksum: str | None

    @classmethod
    def read(cls, version: Version) -> "Stored":
        contents = read_file(version.path)
        with damage_reported(version.path):
            check_model(contents.value)
            return cls(
                version, contents.value, contents.about["created"], contents.about["data_checksum"]
            )

    @property
    def has_training(self) -> bool:
        return self.data_checksum is not None and self.version.data_path.exists()

    def training(self, remedy: str = "Fit it again without --no-keep-data.") -> Training:
        if self.kept_training is None:
            raise StoreError(
                f"This needs the training rows, which are not stored with {self.version.label}. "
                f"{remedy}"
            )
        return self.kept_training

    @cached_property
    def kept_training(self) -> Training | None:
        """Read and checked once, however many steps of a command ask for it."""
        if not self.has_training:
            return None
        contents = read_file(self.version.data_path)
        with damage_reported(self.version.data_path):
            if contents.checksum != self.data_checksum:
                raise ValueError("it belongs to another model")
            check_training(contents.value, self.model)
        training: Training = contents.value
        return training
