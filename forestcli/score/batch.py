"""Score a file or a pipe, a block at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence

import polars as pl

from forestcli.data.blocks import Block
from forestcli.data.dataset import Dataset
from forestcli.data.encode import Encoder
from forestcli.data.names import split_names
from forestcli.data.reader import Reader
from forestcli.errors import InputError
from forestcli.model.model import Model, Prediction
from forestcli.model.profile import Profile
from forestcli.phrases import listed, quoted
from forestcli.score.drift import Drift, dead_features, measure_drift
from forestcli.score.results import Results
from forestcli.threads import read_ahead


def kept_positions(reader: Reader, keep: Sequence[str]) -> list[int]:
    return list(
        dict.fromkeys(reader.position(name) for name in split_names(keep, reader.positions))
    )


def require_no_clash(kept: Sequence[str], added: Sequence[str], source: str, remedy: str) -> None:
    taken = {name.casefold() for name in kept}  # SQL and spreadsheets would confuse these too
    for name in added:
        if name.casefold() in taken:
            raise InputError(f"{source} already has a column {quoted(name)}. {remedy}")


class Batch:
    """One input's encoded blocks, watched for drift as they pass."""

    def __init__(self, reader: Reader, model: Model, may_be_blank: Collection[int] = ()) -> None:
        self._reader, self._model, self._may_be_blank = reader, model, may_be_blank
        self._encoder = Encoder(reader, model.schema)
        self._profile = Profile.empty(model.profile.edges, model.profile.n_levels)

    def __iter__(self) -> Iterator[tuple[Block, Dataset]]:
        for block, data in self._encoder:
            self._profile.add(data.values)
            if block.is_last:
                self._require_live_feed()  # sooner, so that a short batch writes nothing at all
            yield block, data
        self._require_live_feed()

    def scored(
        self, kept: Sequence[int], predict: Callable[[Dataset], Prediction], results: Results
    ) -> Iterator[list[pl.Series]]:
        for cells, data in read_ahead((block.cells(kept), data) for block, data in self):
            yield [*cells, *results.columns(data.values, predict(data))]

    def drift(self) -> Drift:
        unseen = {feature: coder.unseen for feature, coder in self._encoder.coders.items()}
        return measure_drift(self._model.schema, self._model.profile, self._profile, unseen)

    def _require_live_feed(self) -> None:
        dead = dead_features(self._model.profile, self._profile)
        if dead := [feature for feature in dead if feature not in self._may_be_blank]:
            raise InputError(
                f"{listed(self._model.schema.names[i] for i in dead)} is blank in all "
                f"{self._profile.rows:,} rows of {self._reader.name}, but never was in training. "
                "Mend the feed, or name it in --allow-blank."
            )
