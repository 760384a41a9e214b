"""Score a file or a pipe, a block at a time."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import polars as pl

from forestcli.data.blocks import Block
from forestcli.data.dataset import Dataset
from forestcli.data.encode import Encoder
from forestcli.data.names import split_names
from forestcli.data.reader import Reader
from forestcli.errors import InputError
from forestcli.model.model import Model
from forestcli.model.profile import MISSING
from forestcli.phrases import counted, listed, quoted
from forestcli.score.drift import Drift, DriftMonitor

_FEWEST_DEAD_ROWS = 30
_MOST_SCORES = 2_000_000  # at a time, so that many classes take no more memory than a few

Part = tuple[list[pl.Series], Dataset]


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

    def __init__(
        self,
        reader: Reader,
        model: Model,
        allow_blank: Collection[int] = (),
        allow_drift: Collection[int] = (),
    ) -> None:
        self._reader, self._model = reader, model
        self._allow_blank, self._allow_drift = allow_blank, allow_drift
        self._encoder = Encoder(reader, model.schema)
        self._monitor = DriftMonitor(model.schema, model.profile)
        self._needed = [i for i in self._monitor.features if i not in allow_blank]

    def __iter__(self) -> Iterator[tuple[Block, Dataset]]:
        held = []  # until some feature has a value, the feed may yet prove broken
        for block, data in self._encoder:
            self._monitor.add(data.values)
            if block.is_last:
                self._require_live_feed()  # sooner, so that a short batch writes nothing at all
            held.append((block, data))
            if not self._is_blank():
                yield from held
                held.clear()
        self._require_live_feed()

    def with_cells(self, kept: Sequence[int]) -> Iterator[Part]:
        most = _MOST_SCORES // self._model.task.n_outputs
        for block, data in self:
            cells = block.cells(kept)
            if len(data) <= most:
                yield cells, data
                continue
            for start in range(0, len(data), most):
                rows = np.arange(start, min(start + most, len(data)))
                yield [column.slice(start, most) for column in cells], data.take(rows)

    def drift(self) -> Drift:
        unseen = {feature: coder.unseen for feature, coder in self._encoder.coders.items()}
        return self._monitor.measure(unseen, self._allow_blank, self._allow_drift)

    def _is_blank(self) -> bool:
        profile = self._monitor.profile
        return bool(self._needed) and bool((profile.bins[:, MISSING] == profile.rows).all())

    def _require_live_feed(self) -> None:
        profile, source = self._monitor.profile, self._reader.name
        if profile.rows and self._is_blank():
            raise InputError(
                f"Every feature is blank in {source}, which has {counted(profile.rows, 'row')}. "
                "Mend the feed."
            )
        gaps, trained_gaps = profile.bins[:, MISSING], self._model.profile.bins[:, MISSING]
        is_dead = (gaps == profile.rows) & (trained_gaps == 0)
        dead = [i for i in self._needed if is_dead[i]]
        if dead and profile.rows >= _FEWEST_DEAD_ROWS:
            raise InputError(
                f"{listed(self._model.schema.names[i] for i in dead)} is blank in all "
                f"{profile.rows:,} rows of {source}, but never was in training. "
                "Mend the feed, or name it in --allow-blank."
            )
