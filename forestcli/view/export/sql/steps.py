"""Named values for one row. SQL has no variables, so they become a chain of SELECTs."""

import re
from collections.abc import Iterable

from forestcli.errors import UsageError
from forestcli.view.export.sql.dialects import ROW, Dialect, Step, identifier

_NAME = re.compile(r"v\d+_[a-z0-9_]*")


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    tests = " ".join(f"WHEN {test} THEN {value}" for test, value in branches)
    if not tests:
        return otherwise
    start = f"CASE {subject}" if subject else "CASE"
    return f"{start} {tests} ELSE {otherwise} END"


def cell_of(column: str) -> str:
    return f"{ROW}.{identifier(column)}"


class Steps:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._definitions: dict[str, str] = {}
        self._steps: dict[str, int] = {}  # where each is worked out
        self._last_steps: dict[str, int] = {}  # and the last that must pass it on

    def let(self, hint: str, expression: str) -> str:
        """A name for the expression, which is worked out as soon as the names in it are."""
        name = f"v{len(self._steps)}_" + re.sub("[^a-z0-9]+", "_", hint.lower())[:16]
        used = set(_NAME.findall(expression)) & self._steps.keys()
        step = max((self._steps[other] + 1 for other in used), default=0)
        for other in used:
            self._last_steps[other] = max(self._last_steps[other], step - 1)
        self._definitions[name] = f"{expression} AS {name}"
        self._steps[name] = self._last_steps[name] = step
        return name

    def is_one_of(self, text: str, spellings: Iterable[str]) -> str:
        return self.dialect.among(text, map(self.dialect.text, dict.fromkeys(spellings)))

    def refusal(self, column: str, text: str) -> str:
        """Stops the query at a cell that it cannot read as predict does."""
        start = self.dialect.text(f"Column {identifier(column)} has a cell that SQL cannot read: ")
        return self.dialect.failure(f"{start} || {text}")

    def query(self, table: str, outputs: dict[str, str]) -> str:
        """The outputs map column names to names from let."""
        n_steps = max(self._steps.values()) + 1
        last_steps = self._last_steps | dict.fromkeys(outputs.values(), n_steps - 1)
        steps = [Step() for _ in range(n_steps)]
        for name, first in self._steps.items():
            steps[first].defined.append(self._definitions[name])
            for step in range(first + 1, last_steps[name] + 1):
                steps[step].passed_on.append(name)
        if (width := max(len(step.columns) for step in steps)) > self.dialect.most_columns:
            raise UsageError(
                f"This model's query needs {width:,} columns, and {self.dialect.title} takes "
                f"{self.dialect.most_columns:,}. Fit fewer features, or export its rules."
            )
        return self.dialect.query(identifier(table), steps, outputs)
