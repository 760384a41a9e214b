"""Lengths of time, read as data/durations.py reads them."""

from string import digits

from forestcli.data.schema import SECONDS_PER_DAY
from forestcli.view.export.sql.steps import Steps, case


def read_duration(steps: Steps, name: str, text: str) -> str:
    """In days, or NULL if it is no duration."""
    sql = steps.dialect
    has_days = f"{sql.position}({text}, ' day') > 0"
    # In -1 days +23:00:00, the sign is the days' alone.
    is_negative = steps.let(name, f"{text} LIKE '-%' AND NOT {has_days}")
    unsigned = steps.let(name, case([(is_negative, f"substr({text}, 2)")], text))
    spellings = [(sql.matches(unsigned, "P*9*"), f"substr({unsigned}, 2)")]
    rest = steps.let(name, case(spellings, _as_iso(steps, name, unsigned)))
    days, rest = _before(steps, name, rest, "D")
    rest = steps.let(name, case([(f"{rest} = '' OR {rest} LIKE 'T%'", f"substr({rest}, 2)")]))
    terms = [f"{_number(steps, days)} * {SECONDS_PER_DAY}"]
    for letter, seconds in (("H", 3600), ("M", 60), ("S", 1)):
        amount, rest = _before(steps, name, rest, letter)
        terms.append(f"{_number(steps, amount)} * {seconds}")
    total = f"{case([(is_negative, '-1')], '1')} * ({' + '.join(terms)}) / {SECONDS_PER_DAY}"
    return steps.let(name, case([(f"{rest} = ''", total)]))


def _number(steps: Steps, text: str) -> str:
    return case([(steps.dialect.is_number(text), steps.dialect.parsed(text))])


def _before(steps: Steps, name: str, text: str, mark: str) -> tuple[str, str]:
    """What stands before the mark, or 0 if there is no mark, and what is left."""
    place = f"{steps.dialect.position}({text}, '{mark}')"
    before = case([(f"{place} > 0", f"substr({text}, 1, {place} - 1)")], "'0'")
    after = case([(f"{place} > 0", f"substr({text}, {place} + {len(mark)})")], text)
    return steps.let(name, before), steps.let(name, after)


def _as_iso(steps: Steps, name: str, text: str) -> str:
    """1DT12H30M00S of 1 days 12:30:00, and 0DT0H87M54S of 87:54."""
    sql = steps.dialect
    days, rest = _before(steps, name, text, " day")
    clock = steps.let(name, f"ltrim({rest}, 's, +')")
    is_short = f"trim({clock}, '{digits}.') = ':'"
    hours, rest = _before(
        steps, name, steps.let(name, case([(is_short, f"'0:' || {clock}")], clock)), ":"
    )
    iso = f"{days} || 'DT' || {hours} || 'H' || replace({rest}, ':', 'M') || 'S'"
    is_clock = " OR ".join(sql.matches(rest, f"9*:[0-5]9{end}") for end in ("", "[.]9*"))
    return case([(is_clock, iso)])
