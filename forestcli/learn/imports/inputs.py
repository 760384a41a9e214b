"""What a model's trees see, as steps applied to one raw column."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from forestcli.arrays import Array, Bools, Floats, Ints
from forestcli.data.names import PLAIN_NUMBER, tidy
from forestcli.data.schema import number_text

UNSEEN = object()  # stands for every level that the model never met
# What pandas reads as a gap, so that a model fitted to its frame never met them as levels.
PANDAS_GAPS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", "NULL", "null")


def is_gap(value: Any) -> bool:
    return value is None or value != value


def level_text(value: Any) -> str:
    return number_text(value) if isinstance(value, float) else tidy(str(value))


def sorted_levels(texts: Sequence[str]) -> list[str]:
    """In the order that pandas and scikit-learn number them."""
    if all(PLAIN_NUMBER.fullmatch(text) for text in texts):
        return sorted(texts, key=lambda text: float(text.replace(",", ".")))
    return sorted(texts)


@dataclass(eq=False)
class Source:
    """A raw column. The data need not have it until it is read."""

    name: str
    read: Callable[[str], list[str]]
    order: list[str] | None = None  # of its levels, if it comes from a frame that has one
    is_sorted_by_guess: bool = False

    @cached_property
    def written(self) -> list[str]:
        """Its distinct cells."""
        return self.read(self.name)

    @property
    def texts(self) -> list[str]:
        return [text for text in self.written if text not in PANDAS_GAPS]


@dataclass(frozen=True)
class Rising:
    """Keeps the order of numbers, as a scaler does."""

    apply: Callable[[Array], Floats]


class Indicator(Rising):
    """1 for a gap, and 0 for anything else."""

    def __init__(self) -> None:
        super().__init__(lambda values: (values != values).astype(float))


@dataclass(frozen=True)
class Fill:
    value: Any

    def apply(self, values: Array) -> Array:
        filled = values.copy()
        filled[values != values] = self.value
        return filled


@dataclass(frozen=True)
class Blank:
    """Turns a value into a gap; of numbers, all from low to high."""

    low: Any
    high: Any

    def apply(self, values: Array) -> Array:
        if values.dtype == object:
            return np.where(values == self.low, np.nan, values)
        return np.where((values >= self.low) & (values <= self.high), np.nan, values)


@dataclass(frozen=True)
class Lookup:
    codes: Mapping[Any, float]
    unknown: float
    gap: float

    def apply(self, values: Array) -> Floats:
        found = [
            self.gap if is_gap(value) else self.codes.get(value, self.unknown)
            for value in values.tolist()
        ]
        return np.array(found, float)


Step = Rising | Fill | Blank | Lookup


@dataclass(frozen=True)
class Input:
    source: Source
    steps: tuple[Step, ...] = ()
    levels: tuple[Any, ...] | None = None  # the raw values that it tells apart, once it is encoded
    is_sparse: bool = False  # its zeros are not stored

    def then(self, *steps: Step) -> "Input":
        return replace(self, steps=(*self.steps, *steps))

    @property
    def is_rescaled(self) -> bool:
        return any(isinstance(step, Rising) for step in self.steps)

    @property
    def reads_numbers(self) -> bool:
        return self.levels is None and not any(isinstance(s, Indicator) for s in self.steps)

    def encoded(
        self, levels: Sequence[Any], codes: Sequence[float] | Array, unknown: float = np.nan
    ) -> "Input":
        """Each level becomes its code. A gap is unknown, unless it is among the levels."""
        known: dict[Any, float] = {}
        gap = unknown
        for level, code in zip(levels, codes, strict=True):
            if is_gap(level) or level_text(level) == "":
                gap = code
            else:
                known[level] = code
        found = self.then(Lookup(known, unknown, gap))
        if self.levels is not None or self.is_rescaled:
            return found
        if any(level is None for level in levels):
            # Its gaps were None, which an imputer passes by.
            found = replace(found, steps=found.steps[-1:])
        blanked = [step.low for step in self.steps if isinstance(step, Blank)]
        return replace(found, levels=(*known, *blanked))

    def numbered(self, levels: Sequence[Any]) -> "Input":
        return self.encoded(levels, range(len(levels)))

    def as_codes(self, codes: Sequence[int]) -> "Input":
        """For a model that takes the numbers themselves as its levels' codes."""
        if self.levels is not None:
            return self
        present = [float(text) for text in self.source.texts if _is_code(text)]
        known = sorted({*map(int, present), *codes})
        return self.encoded(known, known)

    def numbered_by_data(self) -> "Input":
        """For a model that kept no names for its levels."""
        source = self.source
        if self.levels is not None:
            return self
        if source.order is not None:
            return self.numbered(source.order)
        source.is_sorted_by_guess = True
        return self.numbered(sorted_levels(source.texts))

    @property
    def holds_codes(self) -> bool:
        return all(_is_code(text) for text in self.source.texts)

    def apply(self, values: Array) -> Floats:
        with np.errstate(over="ignore"):
            for step in self.steps:
                values = step.apply(values)
        return values

    def raw_thresholds(self, thresholds: Floats) -> Floats:
        """The largest raw numbers that come out no higher, leaving aside any that are blanked."""
        if not self.is_rescaled:
            return thresholds
        rising = Input(self.source, tuple(s for s in self.steps if isinstance(s, Rising)))
        distinct, places = np.unique(thresholds, return_inverse=True)
        return _last_true(lambda raw: rising.apply(raw) <= distinct, len(distinct))[places]

    def blanked_ranges(self) -> list[tuple[float, float]]:
        """Of raw numbers: low < x <= high."""
        found = []
        for place, step in enumerate(self.steps):
            if isinstance(step, Blank):
                ends = np.array([np.nextafter(step.low, -np.inf), step.high])
                low, high = Input(self.source, self.steps[:place]).raw_thresholds(ends)
                if low < high:
                    found.append((float(low), float(high)))
        return found


def _is_code(text: str) -> bool:
    return text.removesuffix(".0").removeprefix("-").isdecimal()


def _last_true(holds: Callable[[Floats], Bools], n: int) -> Floats:
    """Bisect the floats by their bits. Undoing a scaler by algebra would be off in the last few."""

    def floats(ranks: Ints) -> Floats:
        return np.copysign(np.abs(ranks).view(np.float64), ranks)

    end = int(np.array(np.inf).view(np.int64))
    low, high = np.full(n, -end), np.full(n, end)
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        passes = holds(floats(middle))
        low, high = np.where(passes, middle, low), np.where(passes, high, middle)
    return np.where(low == end - 1, np.inf, floats(low))
