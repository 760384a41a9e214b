"""What the engines spell differently."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from string import ascii_lowercase, ascii_uppercase
from typing import ClassVar

ROW = "forestcli_row"  # the table's alias
_JULIAN_DAY_OF_1970 = 2440587.5


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select(columns: Sequence[str]) -> str:
    return "SELECT\n  " + ",\n  ".join(columns)


def _named(outputs: dict[str, str]) -> list[str]:
    return [f"{value} AS {identifier(name)}" for name, value in outputs.items()]


@dataclass(frozen=True)
class Step:
    defined: list[str] = field(default_factory=list)  # each is EXPRESSION AS NAME
    passed_on: list[str] = field(default_factory=list)  # earlier names that are needed later

    @property
    def columns(self) -> list[str]:
        return [*self.passed_on, *self.defined]


class Dialect(ABC):
    """Standard SQL, where there is such a thing. Arguments and results are SQL, unless typed."""

    title: ClassVar[str]
    most_columns: ClassVar[int]  # of one SELECT
    real: ClassVar[str] = "DOUBLE PRECISION"
    character, position, greatest, least = "chr", "strpos", "greatest", "least"

    def text(self, text: str) -> str:
        """Unprintable characters go by number, since shells and terminals would act on them."""
        pieces = []
        for is_printable, run in groupby(text, str.isprintable):
            if is_printable:
                pieces.append(self._quoted("".join(run)))
            else:
                pieces += [f"{self.character}({ord(character)})" for character in run]
        if len(pieces) > 1:
            return f"({' || '.join(pieces)})"
        return pieces[0] if pieces else "''"

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    @abstractmethod
    def number(self, value: float) -> str:
        """A literal that the engine reads as exactly this double."""

    def among(self, name: str, values: Iterable[object]) -> str:
        return f"{name} IN ({', '.join(map(str, values))})"

    def terms_per_step(self, n_terms: int) -> int:
        return 250  # an expression may be 1,000 deep in SQLite

    def sum(self, terms: Sequence[str]) -> str:
        """From left to right."""
        return "\n  + ".join(terms)

    def as_text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT)"

    def as_iso_text(self, cell: str) -> str:
        return self.as_text(cell)

    def as_exact_text(self, cell: str) -> str:
        """With every digit, if the table holds it as a number."""
        return self.as_text(cell)

    def as_real(self, text: str) -> str:
        return f"CAST({text} AS {self.real})"

    def parsed(self, text: str) -> str:
        """The double nearest to text that passes is_number."""
        return self.as_real(text)

    @abstractmethod
    def is_typed(self, cell: str) -> str:
        """Whether the table holds it as a number."""

    def is_number(self, text: str) -> str:
        return f"{text} ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$'"

    def matches(self, text: str, pattern: str) -> str:
        """The pattern has letters, digits, [classes], 9 for any digit and * for any text."""
        pattern = _with_digits(pattern).replace("*", ".*")
        return f"{text} ~ {self.text(f'^{pattern}$')}"

    def ascii_lower(self, text: str) -> str:
        """Other letters stay, because the engines and their locales disagree about them."""
        return f"lower({text})"

    def days(self, iso_day: str) -> str:
        """Since 1970. For a day that does not exist, NULL or an error."""
        return f"(CAST({iso_day} AS DATE) - DATE '1970-01-01')"

    def calendar(self, part: str, days: str) -> str:
        """The hour, the month, or the weekday from 0 for Sunday."""
        field = "dow" if part == "weekday" else part
        moment = self._timestamp(f"round({days} * 86400000)")
        return f"CAST(extract({field} FROM {moment}) AS INTEGER)"

    def _timestamp(self, milliseconds: str) -> str:
        return f"TIMESTAMP '1970-01-01' + {milliseconds} * INTERVAL '1 millisecond'"

    @abstractmethod
    def failure(self, message: str) -> str:
        """Stands for a number, but stops the query with an error that shows the message."""

    @abstractmethod
    def query(self, table: str, steps: list[Step], outputs: dict[str, str]) -> str:
        """The table's rows with the outputs. Each step selects from the one before it."""


def _with_digits(pattern: str) -> str:
    return re.sub(r"\[.*?]|9", lambda found: "[0-9]" if found[0] == "9" else found[0], pattern)


class SQLite(Dialect):
    title, most_columns, real = "SQLite", 2000, "REAL"
    character, position, greatest, least = "char", "instr", "max", "min"

    def number(self, value: float) -> str:
        if math.isinf(value):
            return "-9e999" if value < 0 else "9e999"
        digits = f"{value:.17g}"  # it misreads the shortest spelling of 1 double in 20,000
        return f"{digits}.0" if digits.lstrip("-").isdigit() else digits

    def as_exact_text(self, cell: str) -> str:
        return f"iif(typeof({cell}) = 'real', quote({cell}), {self.as_text(cell)})"

    def parsed(self, text: str) -> str:
        """Its own reading can be one bit off, whereas a quotient of exact numbers is not."""
        places = f"length({text}) - instr({text}, '.')"
        digits = self.as_real(f"replace({text}, '.', '')")
        scale = self.as_real(f"'1e' || ({places})")
        is_short = f"length({text}) <= 16 AND trim({text}, '+-0123456789') = '.'"
        return f"iif({is_short}, {digits} / {scale}, {self.as_real(text)})"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) IN ('integer', 'real')"

    def is_number(self, text: str) -> str:
        # The comparison converts the text only if all of it is a number.
        return f"{text} = CAST({text} AS NUMERIC)"

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} GLOB {self.text(_with_digits(pattern))}"

    def days(self, iso_day: str) -> str:
        day = f"julianday({iso_day})"
        return f"iif(date({day}) = {iso_day}, {day} - {_JULIAN_DAY_OF_1970}, NULL)"

    def calendar(self, part: str, days: str) -> str:
        code = {"hour": "%H", "weekday": "%w", "month": "%m"}[part]
        return f"CAST(strftime('{code}', {days} + {_JULIAN_DAY_OF_1970}) AS INTEGER)"

    def failure(self, message: str) -> str:
        return f"json_extract('{{}}', {message})"

    def query(self, table: str, steps: list[Step], outputs: dict[str, str]) -> str:
        # Without the OFFSET, it would copy a step's expressions to each place of use.
        tables, last = [], "(SELECT 1)"
        for number, step in enumerate(steps):
            tables.append(f"step{number} AS ({select(step.columns)}\nFROM {last} LIMIT 1 OFFSET 0)")
            last = f"step{number}"
        head = "WITH " + ",\n".join(tables)
        if len(outputs) == 1:
            ((name, value),) = outputs.items()
            answer = f"({head}\nSELECT {value} FROM {last})"
            return f"SELECT *, {answer} AS {identifier(name)}\nFROM {table} AS {ROW};\n"
        # There is no LATERAL, but json_each may read the row. quote keeps every digit.
        packed = ", ".join(
            f"json(iif(typeof({value}) = 'real', quote({value}), json_quote({value})))"
            for value in outputs.values()
        )
        unpacked = [
            f"json_extract(answer.value, '$[{place}]') AS {identifier(name)}"
            for place, name in enumerate(outputs)
        ]
        return (
            f"{select([f'{ROW}.*', *unpacked])}\nFROM {table} AS {ROW}, json_each(({head}\n"
            f"SELECT json_array(json_array({packed})) FROM {last})) AS answer;\n"
        )


class DuckDB(Dialect):
    title, most_columns = "DuckDB", 100_000

    def number(self, value: float) -> str:
        if math.isinf(value):
            return self.as_real(f"'{value}'")
        digits = repr(float(value))
        return digits if "e" in digits else f"{digits}e0"  # or it would be a DECIMAL

    def among(self, name: str, values: Iterable[object]) -> str:
        # It would plan a join for each long IN.
        return f"list_contains([{', '.join(map(str, values))}], {name})"

    def terms_per_step(self, n_terms: int) -> int:
        """Planning a step takes time with the square of its size, and steps nest only so deep."""
        return max(25, math.ceil(n_terms / 200))

    def sum(self, terms: Sequence[str]) -> str:
        # A chain of + is slower to plan.
        return "list_reduce([" + ",\n  ".join(terms) + "], lambda x, y: x + y)"

    def is_typed(self, cell: str) -> str:
        return f"typeof({cell}) ~ 'DOUBLE|FLOAT|DECIMAL.*|[A-Z]*INT|U?INTEGER'"

    def ascii_lower(self, text: str) -> str:
        return f"translate({text}, '{ascii_uppercase}', '{ascii_lowercase}')"

    def days(self, iso_day: str) -> str:
        return f"(TRY_CAST({iso_day} AS DATE) - DATE '1970-01-01')"

    def _timestamp(self, milliseconds: str) -> str:
        return f"epoch_ms(CAST({milliseconds} AS BIGINT))"

    def failure(self, message: str) -> str:
        return f"error({message})"

    def query(self, table: str, steps: list[Step], outputs: dict[str, str]) -> str:
        # The row travels along as a struct, because a LATERAL join would reorder the rows.
        tables, source = [], f"{table} AS {ROW}"
        for number, step in enumerate(steps):
            columns = select([ROW, *step.columns])
            tables.append(f"forestcli_step{number} AS ({columns}\nFROM {source})")
            source = f"forestcli_step{number}"
        columns = select([f"{ROW}.*", *_named(outputs)])
        return "WITH " + ",\n".join(tables) + f"\n{columns}\nFROM {source};\n"


class PostgreSQL(Dialect):
    title, most_columns = "PostgreSQL", 1600

    def _quoted(self, text: str) -> str:
        if "\\" in text:  # so that standard_conforming_strings cannot matter
            return "E" + super()._quoted(text.replace("\\", "\\\\"))
        return super()._quoted(text)

    def number(self, value: float) -> str:
        return f"'{float(value)!r}'::float8"

    def as_text(self, cell: str) -> str:
        return f'CAST({cell} AS TEXT) COLLATE "C"'

    def as_iso_text(self, cell: str) -> str:
        return f"(to_json({cell}) #>> '{{}}') COLLATE \"C\""  # whatever DateStyle says

    def is_typed(self, cell: str) -> str:
        return f"json_typeof(to_json({cell})) = 'number'"

    def failure(self, message: str) -> str:
        return f"CAST({message} AS INTEGER)"

    def query(self, table: str, steps: list[Step], outputs: dict[str, str]) -> str:
        # Side by side, as the planner copies nested steps over and over. Without the OFFSET, it
        # would copy a step's expressions to each place of use.
        tables = "\nCROSS JOIN ".join(
            f"LATERAL ({select(step.defined)}\nOFFSET 0) AS step{number}"
            for number, step in enumerate(steps)
        )
        # It would also compile a costly query, which takes minutes and gigabytes for a large model.
        # But it charges almost nothing for the first of a billion copies, and makes no others.
        first_copy = "CROSS JOIN (SELECT generate_series(1, 1000000000)) AS copies LIMIT 1"
        return (
            f"SELECT {ROW}.*, answer.*\nFROM {table} AS {ROW}, LATERAL ({select(_named(outputs))}\n"
            f"FROM {tables}\n{first_copy}) AS answer;\n"
        )


DIALECTS: dict[str, Dialect] = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": PostgreSQL()}
