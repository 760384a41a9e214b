"""Numbers as people write them: with decimal commas, thousands separators and units."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import Cells
from forestcli.phrases import quoted

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_THOUSANDS = "[1-9][0-9]{0,2}(?:[MARK '’_][0-9]{3})+"
_LAKHS = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_BY_MARK = {
    ".": rf"^(?:{_THOUSANDS.replace('MARK', ',')}|{_LAKHS}|[0-9]*)(?:\.[0-9]*)?{_EXPONENT}$",
    ",": rf"^(?:{_THOUSANDS.replace('MARK', '.')}|[0-9]*)(?:,[0-9]*)?{_EXPONENT}$",
}
_CURRENCY = r"\p{Sc}|(?:US|R|A|C|HK|NZ)\$|USD|EUR|GBP|CHF|JPY"
_COULD_BE_NUMBER = rf"^(?:{_CURRENCY})?(?:[^A-Za-z].*)?\d"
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
    return parts.select(reading("."), reading(","), unit=unit)


def look_like_numbers(cells: pl.Series) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False).is_not_null()
    if plain.all() or not cells.str.normalize("NFKC").str.contains(_COULD_BE_NUMBER).any():
        return plain
    parts = dissect(cells)
    return plain | parts["."].is_not_null() | parts[","].is_not_null()


class NumberReader:
    """Reads one file's numbers. A file has one decimal mark, and only plain evidence settles it."""

    def __init__(self, mark: str | None, sep: str, trained_mark: str | None) -> None:
        self.mark = mark
        # Training's mark breaks a tie only in the kind of file that goes with it.
        self._trained_mark = (
            trained_mark if (trained_mark, sep) in ((",", ";"), (".", ",")) else None
        )
        # Where semicolons separate fields, 1.234 is as likely to mean a thousand and more.
        self._point_is_usual = sep != ";" and trained_mark != ","

    @property
    def trusts_plain_reading(self) -> bool:
        return self.mark == "." or (self.mark is None and self._point_is_usual)

    def note_plain_reading(self, values: Floats) -> None:
        for rows in (values[:10], values):  # the first few nearly always tell
            if self.mark is None and (rows > np.floor(rows)).any():
                self.mark = "."

    def settle(self, columns: Iterable[Cells]) -> None:
        """Take the mark that more cells demand."""
        votes = {".": 0, ",": 0}
        for cells in columns:
            parts = dissect(cells.distinct.filter(cells.distinct.str.contains("[.,]")))
            for mark, other in (".,", ",."):
                votes[mark] += int((parts[mark].is_not_null() & parts[other].is_null()).sum())
        if any(votes.values()):
            self.mark = max(votes, key=votes.__getitem__)

    def read(self, cells: Cells, trained_unit: str | None, or_else: str = "") -> tuple[Floats, str]:
        """A column's values and its unit. or_else adds a remedy to any error."""
        plain = cells.measured.cast(pl.Float64, strict=False)
        all_plain = plain.null_count() == cells.measured.null_count() and trained_unit != "%"
        if all_plain and (
            self.trusts_plain_reading or not cells.measured.str.contains(".", literal=True).any()
        ):
            values, unit = plain.to_numpy(writable=True), ""
            self.note_plain_reading(values)
        else:
            parts = dissect(cells.distinct)
            values = cells.spread(self._values(cells, parts, or_else))
            unit = _one_unit(cells, parts["unit"], trained_unit, or_else)
        if np.isinf(values).any():
            raise cells.error(
                cells.measured[int(np.isinf(values).argmax())], "which is not a finite number"
            )
        for marker in (
            pl.Series(list(cells.na), dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
        ):
            values[values == marker] = np.nan  # --na -999 also covers -999.0
        return values, unit

    def _values(self, cells: Cells, parts: pl.DataFrame, or_else: str) -> Floats:
        by_point, by_comma = parts["."].to_numpy(), parts[","].to_numpy()
        mark = self.mark or self._trained_mark
        values = by_comma if mark == "," else by_point
        if mark is None:
            doubtful = np.abs(by_point - by_comma) > 0
            if self._point_is_usual:
                doubtful &= cells.distinct.str.contains(",").to_numpy()
            if doubtful.any():
                problem = "where the mark could be a decimal or separate thousands"
                raise cells.error(
                    cells.distinct[int(doubtful.argmax())],
                    problem,
                    "Pass --decimal . or --decimal ,",
                )
        if np.isnan(values).any():
            first = int(np.isnan(values).argmax())
            if np.isnan(by_point[first]) and np.isnan(by_comma[first]):
                raise cells.error(
                    cells.distinct[first], "which is not a finite number", or_else=or_else
                )
            problem = f"but the file's decimal mark is {mark or '.'!r}"
            raise cells.error(
                cells.distinct[first],
                problem,
                "Use one mark throughout, or name it with --decimal",
                or_else,
            )
        return values


def _one_unit(cells: Cells, units: pl.Series, trained_unit: str | None, or_else: str) -> str:
    def singular(unit: str) -> str:
        return unit.removesuffix("s") if len(unit) > 2 else unit

    written = units.unique(maintain_order=True).to_list()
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
            cell = cells.distinct.filter(units == other)[0]
            raise cells.error(cell, problem, "Write the whole column in one way", or_else)
    return unit
