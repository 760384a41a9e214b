"""Numbers as people write them: with decimal commas, thousands separators and units."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import Cells
from forestcli.data.durations import COULD_BE_DURATION, days_of
from forestcli.data.names import TRUTH_VALUES
from forestcli.data.schema import INFINITE, Column, Schema
from forestcli.phrases import quoted

_USUAL_SEPARATOR = {".": ",", ",": ";"}
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_THOUSANDS = "[1-9][0-9]{0,2}(?:[MARK '’_][0-9]{3})+"
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_BY_MARK = {
    ".": rf"^(?:{_THOUSANDS.replace('MARK', ',')}|{_LAKHS}|[0-9]*)(?:\.[0-9]*)?{_EXPONENT}$",
    ",": rf"^(?:{_THOUSANDS.replace('MARK', '.')}|[0-9]*)(?:,[0-9]*)?{_EXPONENT}$",
}
_CURRENCY = r"\p{Sc}|(?:US|R|A|C|HK|NZ)\$|USD|EUR|GBP|CHF|JPY"
_COULD_BE_NUMBER = rf"^(?:{_CURRENCY})?(?:[^A-Za-z].*)?\d|{COULD_BE_DURATION}"
# Any word may follow a space. Without the space only these may, so that 12B and 3rd stay text.
_JOINED_UNIT = r"%|‰|\p{Sc}|°[CF]?|[kmμ]?g|[kcm]?m[23]?|ml|lbs?|oz|ft|in|mi"
_JOINED_UNIT += r"|mph|km/h|m?s|min|h|k?Wh?|[kKMGT]B|[kMG]?Hz|pp[mb]|k"
_DECORATED = (
    rf"^'?(?P<open>\()?(?P<sign>[+-])? ?(?P<prefix>{_CURRENCY})? ?(?P<inner>[+-])?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’_ ]*[0-9])?\.?{_EXPONENT})(?P<trailing>-)?"
    rf"(?P<suffix> ?(?:{_JOINED_UNIT})| \p{{L}}[\p{{L}}/]{{0,11}}[23.]?)?(?P<close>\))?$"
)


def dissect(cells: pl.Series) -> pl.DataFrame:
    """Per cell: its unit, and its value under each decimal mark (null where that reading fails)."""
    cleaned = pl.col("cell").str.normalize("NFKC").str.replace_all("[−–]", "-")
    parts = pl.DataFrame({"cell": cells}).select(
        cleaned.str.extract_groups(_DECORATED).struct.unnest()
    )
    minus = pl.coalesce("sign", "inner", "trailing").eq_missing("-") | pl.col("open").is_not_null()
    balanced = pl.col("open").is_null() == pl.col("close").is_null()

    def reading(mark: str) -> pl.Expr:
        bare = (
            pl.col("digits")
            .str.replace_all(f"[^0-9eE+{mark}-]", "")
            .str.replace(",", ".", literal=True)
        )
        value = bare.cast(pl.Float64, strict=False) * pl.when(minus).then(-1).otherwise(1)
        return (
            pl.when(pl.col("digits").str.contains(_BY_MARK[mark]) & balanced)
            .then(value)
            .alias(mark)
        )

    unit = pl.concat_str("prefix", pl.col("suffix").str.strip_chars(), ignore_nulls=True)
    found = parts.select(reading("."), reading(","), unit=unit)
    if not cells.str.contains(COULD_BE_DURATION).any():
        return found
    days = days_of(cells)
    return found.with_columns(
        pl.col(".", ",").fill_null(days),
        unit=pl.when(days.is_null()).then("unit").otherwise(pl.lit("days")),
    )


def look_like_numbers(cells: pl.Series) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False).is_not_null()
    if plain.all() or not cells.str.normalize("NFKC").str.contains(_COULD_BE_NUMBER).any():
        return plain
    parts = dissect(cells)
    return plain | parts["."].is_not_null() | parts[","].is_not_null()


def singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 2 else unit


def demanded_mark(columns: Iterable[Cells]) -> str | None:
    """The decimal mark that more cells demand, if any do."""
    votes = {".": 0, ",": 0}
    for cells in columns:
        if not cells.typed:
            parts = dissect(cells.distinct.filter(cells.distinct.str.contains("[.,]")))
            for mark, other in (".,", ",."):
                votes[mark] += int((parts[mark].is_not_null() & parts[other].is_null()).sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


@dataclass(frozen=True)
class NumberReader:
    """Reads each cell by itself. Without a mark, a cell that has two meanings is refused."""

    mark: str | None
    point_is_usual: bool  # so 1.234 is no thousand, and 1,5 is a slip

    @classmethod
    def of(cls, mark: str | None, sep: str, trained: Schema | None = None) -> "NumberReader":
        if trained is None or trained.decimal is None:
            return cls(mark, sep != ";")
        # Training's mark holds only in the same kind of file.
        if mark is None and sep == (trained.sep or _USUAL_SEPARATOR[trained.decimal]):
            mark = trained.decimal
        return cls(mark, sep != ";" and trained.decimal != ",")

    @property
    def trusts_plain_reading(self) -> bool:
        return self.mark == "." or (self.mark is None and self.point_is_usual)

    def read(self, cells: Cells, trained: Column | None, finite: bool) -> tuple[Floats, str]:
        """A column's values and its unit. With finite, infinities are refused."""
        plain, unit = self._plain(cells, cells.measured), ""
        if plain.null_count() == cells.measured.null_count() and not (
            trained and trained.unit == "%"
        ):
            values = plain.to_numpy(writable=True)
        else:
            parts = dissect(cells.distinct)
            values = cells.spread(self._values(cells, parts, bool(trained and trained.is_flag)))
            unit = _one_unit(cells, parts["unit"], trained.unit if trained else None)
        markers = pl.Series(list(cells.na), dtype=pl.String).cast(pl.Float64, strict=False)
        values[np.isin(values, markers.to_numpy())] = np.nan  # --na -999 also covers -999.0
        if finite and np.isinf(values).any():
            odd = cells.measured.filter(np.isinf(values)).unique(maintain_order=True)
            raise replace(cells, as_categories="").error(odd, "which is not a finite number")
        return values.clip(-INFINITE, INFINITE), unit

    def _plain(self, cells: Cells, texts: pl.Series) -> pl.Series:
        """Null where a cell needs a closer look."""
        plain = texts.cast(pl.Float64, strict=False)
        if cells.typed or self.trusts_plain_reading:
            return plain
        return plain.set(texts.str.contains(".", literal=True).fill_null(False), None)

    def _values(self, cells: Cells, parts: pl.DataFrame, is_flag: bool) -> Floats:
        texts, by_point, by_comma = cells.distinct, parts["."], parts[","]
        values = self._plain(cells, texts)
        if is_flag:
            truths = texts.str.to_lowercase().replace_strict(TRUTH_VALUES, default=None)
            values = values.fill_null(truths.cast(pl.Float64))
        unread = values.is_null()
        if len(odd := texts.filter(unread & by_point.is_null() & by_comma.is_null())):
            raise cells.error(odd, "which is not a number")
        if self.mark is None:
            doubtful = unread & (by_point != by_comma).fill_null(False)
            if self.point_is_usual:
                doubtful &= texts.str.contains(",")
            if doubtful.any():
                problem = "where the mark could be a decimal or separate thousands"
                raise cells.error(
                    texts.filter(doubtful), problem, "Pass --decimal . or --decimal ,"
                )
        if self.mark != ",":
            values = values.fill_null(by_point)
        if not self.trusts_plain_reading:
            values = values.fill_null(by_comma)
        if values.has_nulls():
            raise cells.error(
                texts.filter(values.is_null()),
                f"but the decimal mark is taken to be {self.mark or '.'!r}",
                "Use one mark throughout and name it with --decimal",
            )
        return values.to_numpy()


def _one_unit(cells: Cells, units: pl.Series, trained_unit: str | None) -> str:
    # Infinity and NaN are the same in any unit.
    finite = cells.distinct.cast(pl.Float64, strict=False).is_finite().fill_null(True)
    written = units.filter(finite).unique(maintain_order=True).to_list()
    unit = next(filter(None, written), "") if trained_unit is None else trained_unit
    # A bare number is in the column's unit. Not so beside percentages, where 0.5 may mean 50%,
    # nor at fit, where the one marked cell is more likely a slip.
    bare_is_fine = trained_unit is not None and unit != "%"
    for other in written:
        if singular(other) != singular(unit) and (other or not bare_is_fine):
            if trained_unit is None and not written[0]:
                other, unit = unit, ""
            where = "other cells have" if trained_unit is None else "training had"
            problem = f"but {where} {'the unit ' + quoted(unit) if unit else 'no unit'}"
            odd = cells.distinct.filter(finite & (units == other))
            raise cells.error(odd, problem, "Write the whole column in one way")
    return unit
