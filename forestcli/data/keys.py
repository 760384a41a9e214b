"""Columns that may say which rows belong together: their names, and which rows share a value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from forestcli.arrays import Floats
from forestcli.data.cells import Cells
from forestcli.data.dates import look_like_dates
from forestcli.data.names import spelled_out

_SAMPLE_CELLS = 50
_MOST_UNUSED = 10

PEOPLE = (
    "customer|cust|client|patient|pat|subject|subj|participant|respondent|person|individual|"
    "user|member|subscriber|employee|emp|student|pupil|child|household|family|applicant|"
    "borrower|donor|visitor|player|account|acct"
)
# Unlike a subject, a family or an account, these can mean nothing else.
ONLY_PEOPLE = "customer|patient|participant|respondent|person|user|employee|student|borrower"
_CASES = "case|loan|policy|claim|contract|order|session|visit|device|machine|animal|sample|serial"
_RECURRING = re.compile(
    r"zip|postcode|postal|product|categor|date|time|day\b|week|month|year|hour|"
    r"\b(post|plz|fips|sku|upc|ean|asin|item|article|prod|model|make|brand|store|shop|branch|"
    r"outlet|merchant|vendor|supplier|city|town|county|state|province|region|country|district|"
    r"area|zone|tract|neighbou?rhood|suburb|location|station|airport|route|origin|dest\w*|"
    r"dep(t|artment)|type|class|job|occupation|title|industry|period|quarter|age)s?(id|code)?\b"
)
_MARK = "id|uid|uuid|guid|key|no|nr|nbr|num|number|code|ref|name|hash|email"
_DISGUISE = "unique|hashed|masked|anon|anonymi[sz]ed|encrypted"
_INDIVIDUAL = re.compile(
    rf"(.* )?({PEOPLE}|{_CASES})( ({_DISGUISE}))? ?({_MARK})( ({_MARK}|{_DISGUISE}))*|"
    rf"id ({PEOPLE}|{_CASES})|u?u?id"
)
_IDENTIFIER = re.compile(rf".* (id|uid|uuid|guid|key)|id .*|[ph]id|{PEOPLE}")
_CODE = re.compile(
    rf".*(zip|plz|fips|sku|id|code)|.* ({_MARK})|id .*|store|shop|product|item|branch|outlet|"
    r"merchant|vendor|supplier|city|town|county|state|province|region|country|district|tract|"
    r"station|airport|route|industry"
)


class Naming(IntEnum):
    RECURRING = 0  # postcode, product_id
    PLAIN = 1  # site
    IDENTIFIER = 2  # plot_id, patient
    INDIVIDUAL = 3  # customer_id, id


def names_a_code(name: str) -> bool:
    """Whether numbers under this name are labels, as in store_id, and not as in floor_area."""
    return bool(_CODE.fullmatch(spelled_out(name)))


def naming(name: str) -> Naming:
    words = spelled_out(name)
    if _INDIVIDUAL.fullmatch(words):
        return Naming.INDIVIDUAL
    if _RECURRING.search(words):
        return Naming.RECURRING
    return Naming.IDENTIFIER if _IDENTIFIER.fullmatch(words) else Naming.PLAIN


@dataclass(frozen=True, eq=False)
class Key:
    name: str
    values: Floats  # NaN for a gap
    is_number: bool  # or else the values are only codes
    is_date: bool = False


def likeliest_keys(positions: Iterable[int], names: Sequence[str]) -> list[int]:
    """Of unused columns, the few that are worth reading in case they identify groups."""
    named = [position for position in sorted(positions) if names[position]]
    return sorted(named, key=lambda position: -naming(names[position]))[:_MOST_UNUSED]


def read_key(cells: Cells) -> Key:
    """No cell is refused, since only equality matters."""
    numbers = cells.distinct.cast(pl.Float64, strict=False)
    if not numbers.has_nulls() and numbers.n_unique() == len(numbers) and numbers.is_finite().all():
        return Key(cells.name, cells.spread(numbers.to_numpy()), is_number=True)
    codes = cells.spread(np.arange(len(numbers), dtype=float))
    is_date = look_like_dates(cells.distinct.head(_SAMPLE_CELLS), None).all()
    return Key(cells.name, codes, is_number=False, is_date=bool(is_date))
