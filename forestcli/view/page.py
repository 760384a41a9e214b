"""A result laid out as data, which the terminal, image and HTML writers each draw in their way."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from forestcli.arrays import Floats, Ints

Span = tuple[str, str]  # text, and a rich style


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Prose:
    text: str


@dataclass(frozen=True)
class Listing:
    """Lines whose spacing matters."""

    lines: list[list[Span]]

    @classmethod
    def plain(cls, lines: list[str]) -> "Listing":
        return cls([[(line, "")] for line in lines])


@dataclass(frozen=True, eq=False)
class Bars:
    """One horizontal bar a name, from 0 or, in a waterfall, from its start."""

    title: str
    label: str
    names: list[str]
    ends: Floats
    starts: Floats | None = None
    errors: Floats | None = None
    around: float | None = None  # draws dots instead, on stems from this value
    counts: list[str] | None = None  # the rows behind each, for a picture that has no table
    figures: list[str] | None = None  # to write beside each, likewise


@dataclass(frozen=True, eq=False)
class Table:
    heads: list[str]  # empty for a list of facts
    rows: list[list[str]]
    align: str  # per column: < or >, or w for text that may wrap
    bars: Bars | None = None
    short_names: bool = False  # may be cut to fit, as they are beside bars
    shades: dict[tuple[int, int], float] = field(default_factory=dict)  # by cell; negative is bad
    wrap_before: str = ""  # words at which text that wraps should start its lines

    @classmethod
    def of(
        cls, columns: Mapping[str, Sequence[str]], align: str, bars: Bars | None = None
    ) -> "Table":
        return cls(list(columns), rows_of(*columns.values()), align, bars)


def rows_of(*columns: Iterable[str]) -> list[list[str]]:
    return [list(row) for row in zip(*columns, strict=True)]


def facts(rows: Sequence[Sequence[str]]) -> Table:
    """Names and values, each with an optional remark."""
    return Table([], [[*row, ""][:3] for row in rows], "<>w")


@dataclass(frozen=True)
class Axis:
    label: str
    kind: Literal["number", "date", "time", "whole"] = "number"
    names: list[str] | None = None  # of positions 0, 1, ...; replaces numbers
    limits: tuple[float, float] | None = None
    ticks: list[tuple[float, str]] | None = None  # instead of round numbers


@dataclass(frozen=True, eq=False)
class Series:
    x: Floats
    y: Floats  # for faint lines, one row each; for a terminal's bands, the two edges
    label: str = ""
    style: Literal[
        "line", "bold", "faint", "dotted", "points", "cloud", "outer band", "inner band"
    ] = "line"
    colour: int = 0
    errors: Floats | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: list[Series]
    rug: Floats | None = None
    top: Axis | None = None  # a second set of names for the same positions


@dataclass(frozen=True, eq=False)
class HeatMap:
    title: str
    x: Axis
    y: Axis
    label: str
    xs: Floats
    ys: Floats
    z: Floats  # (xs, ys); NaN is left blank
    points: list[Series] = field(default_factory=list)
    surface: bool = False


@dataclass(frozen=True, eq=False)
class Swarm:
    """For each name, where some rows' amounts lie, marked by the size of their values."""

    title: str
    label: str
    names: list[str]
    remarks: list[str]  # beneath the names
    amounts: Floats  # (names, rows)
    grades: Ints  # (names, rows): 0 for a low value, 1, 2 for a high one, and 3 if it has no size


@dataclass(frozen=True, eq=False)
class Box:
    """A node of a drawn tree."""

    lines: list[str]
    shade: float  # 0 to 1
    colour: int | None = None  # of its class
    condition: str = ""  # that leads here from the parent
    children: list[int] = field(default_factory=list)  # yes, then no
    hidden: bool = False  # has splits below that are not drawn


@dataclass(frozen=True, eq=False)
class Diagram:
    title: str
    boxes: list[Box]  # in preorder
    legend: str = ""  # what the boxes' numbers are


@dataclass(frozen=True, eq=False)
class Panels:
    title: str
    plots: list[Chart | Table | HeatMap]


Block = Heading | Prose | Listing | Table | Chart | HeatMap | Swarm | Diagram | Panels


@dataclass(frozen=True)
class Figure:
    """A headline number."""

    value: str
    label: str  # reads on from the value
    against: str  # the same for a baseline


@dataclass(frozen=True, eq=False)
class Page:
    """One part of a report."""

    blocks: list[Block]
    warnings: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    style: Literal["wide", "half", "lead"] = "wide"
