"""Cells as people write them give the clean file's values, or a message that names the cause."""

import math
import os
import re
import shlex
import sys
from datetime import date

import numpy as np
import polars as pl
import pytest
from support import installed, read, read_with_target, refused, write

from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.errors import InputError, UsageError

HEADER = ["y", "price", "town", "day", "count"]
TOWNS = ["Zürich", "São Paulo", "Oslo"]
ROWS = [
    [f"{i * 1.5 % 7:g}", f"{1000.25 + 311 * i}", TOWNS[i % 3], f"2024-{i % 12 + 1:02}-{i + 3:02}",
     "" if i == 5 else f"{i % 4}"]
    for i in range(14)
]  # fmt: skip


def table(rows=ROWS, header=HEADER, sep=",", cell=str):
    return "".join(sep.join(map(cell, row)) + "\n" for row in [header, *rows])


def with_column(index, change):
    return [[*row[:index], change(row[index]), *row[index + 1 :]] for row in ROWS]


def with_cell(row, index, text):
    rows = [list(cells) for cells in ROWS]
    rows[row][index] = text
    return table(rows)


def dates(pattern):
    return table(with_column(3, lambda day: date.fromisoformat(day).strftime(pattern)))


def one_column(cells, sep=","):
    return write("x.csv", table([[i % 7, f'"{c}"'] for i, c in enumerate(cells)], "yx", sep))


def trained(cells, sep=",", **options):
    return read(one_column(cells, sep), "y", ReadOptions(**options))


def later(file, cells, sep=",", **options):
    data = read_dataset(str(one_column(cells, sep)), ReadOptions(**options), file.schema)
    return data.values[:, 0].tolist()


def shown(file):
    return [file.schema.features[0].text(value) for value in file.data.values[:, 0]]


SAME = {
    "decimal commas": table(sep=";", cell=lambda text: text.replace(".", ",")),
    "thousands": table(with_column(1, lambda text: f'"{float(text):,}"')),
    "thousands with points": table(
        with_column(1, lambda text: f"{float(text):_}"),
        sep=";",
        cell=lambda text: text.replace(".", ",").replace("_", "."),
    ),
    "currency": table(with_column(1, "${}".format)),
    "units": table(with_column(1, "{} kg".format)),
    "full-width digits": table(with_column(4, lambda text: text and chr(ord(text) + 0xFEE0))),
    "gap spelled n/a": with_cell(5, 4, "n/a"),
    "gap spelled NA": with_cell(5, 4, "NA"),
    "day first": dates("%d.%m.%Y"),
    "month first": dates("%m/%d/%Y"),
    "month names": dates('"%B %d, %Y"'),
    "midnight": dates("%Y-%m-%dT02:00:00+02:00"),
}
NEED_THEIR_OWN_MODEL = ("currency", "units", "day first", "month first")
REFUSED = {
    "units row": (table([["m", "EUR", "", "", "n"], *ROWS]), "line 2.*--drop-lines 2"),
    "totals row": (
        table([*ROWS, ["", sum(float(r[1]) for r in ROWS), "Total", "", ""]]),
        "line 16.*--drop-lines 16",
    ),
    "averages row": (table([*ROWS, ["", "3021.75", "Average", "", ""]]), "line 16.*--drop-lines"),
    "named zones": (dates("%Y-%m-%d 10:00 EST"), "line 2.*--date-format"),
    "local and zoned": (dates("%Y-%m-%d 10:00").replace(":00,", ":00+09:00,", 1), "line 2.*zone"),
    "word among numbers": (with_cell(3, 1, "unknown"), "'unknown' at line 5.*--na price=unknown"),
    "spreadsheet error": (with_cell(3, 1, "#DIV/0!"), "line 5.*--na"),
    "spreadsheet error in text": (with_cell(3, 2, "#REF!"), "line 5.*--na"),
    "infinite target": (with_cell(3, 0, "inf"), "line 5.*finite"),
    "mixed units": (table(with_column(1, "{} kg".format)).replace("5 kg", "5 lb", 1), "unit"),
    "mixed marks": (with_cell(3, 1, '"7,5"'), "line 5.*--decimal"),
    "impossible date": (with_cell(3, 3, "2024-02-30"), "line 5.*not a date"),
    "serial among dates": (with_cell(3, 3, "45321"), "line 5.*not a date"),
    "day or month": (dates("0%w/11/%Y").replace("00/", "07/"), "line 2.*--date-format"),
    "short years": (dates("%d/%m/%y"), "line 2.*--date-format"),
}


@pytest.fixture
def clean():
    return read(write("clean.csv", table()), "y")


@pytest.mark.parametrize("name", SAME)
def test_the_same_result(name, clean):
    found = read(write("data.csv", SAME[name]), "y")
    assert [(c.name, c.kind, c.levels) for c in found.schema.features] == [
        (c.name, c.kind, c.levels) for c in clean.schema.features
    ]
    np.testing.assert_array_equal(found.data.values, clean.data.values)
    np.testing.assert_array_equal(found.data.targets, clean.data.targets)
    schema = found.schema if name in NEED_THEIR_OWN_MODEL else clean.schema
    scored = read_dataset("data.csv", ReadOptions(), schema)
    np.testing.assert_array_equal(scored.values, clean.data.values)


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_that_names_the_cause(name, clean):
    contents, message = REFUSED[name]
    with refused(message):
        read(write("data.csv", contents), "y")
    with refused(message):
        read_with_target("data.csv", ReadOptions(), clean.schema)


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (REFUSED["units row"][0], {"drop_lines": {2}}),
        (REFUSED["totals row"][0], {"drop_lines": {16}}),
        (with_cell(5, 4, "-999.0"), {"na": ("-999",)}),
        (with_cell(5, 4, "Oslo"), {"na": ("Count=Oslo",)}),
        (dates("%d/%m/%y"), {"date_format": "%d/%m/%y"}),
    ],
)
def test_each_remedy_works(contents, options, clean):
    found = read(write("data.csv", contents), "y", ReadOptions(**options))
    np.testing.assert_array_equal(found.data.values, clean.data.values)


def test_one_error_lists_every_column_and_its_remedies_work(cli):
    rows = [[i % 7, i / 2, f"{i} inch", ["Yes", "?", "x"][i % 3]] for i in range(40)]
    rows[3][1], rows[4][1], rows[9][2] = "?", "x", "?"
    write("data.csv", table(rows, ["y", "a", "pad width", "forks"]))
    error = " ".join(cli("fit data.csv --target y", status=1).err.split())
    assert error.index("--categorical a") < error.index("--na") < error.index("--drop-lines")
    remedies = shlex.split(" ".join(re.findall("--na '[^']*'|--na a=x", error)))
    assert remedies[1::2] == ["a=?", "a=x", "pad width=?"]
    cli("fit data.csv --target y --trees 3", remedies)
    cli("predict data data.csv")  # the model remembers them
    file = read("data.csv", "y", ReadOptions(na=tuple(remedies[1::2])))
    assert [column.levels for column in file.schema.features] == [(), (), ("?", "Yes", "x")]
    write("later.csv", "a,pad width,forks\noops,wide,Yes\n")
    assert "2 columns" in cli("predict data later.csv", status=1).err
    with pytest.raises(UsageError, match="Did you mean 'forks'"):
        read("data.csv", "y", ReadOptions(na=("forsk=?",)))


@pytest.mark.parametrize(("cells", "sep"), [(["1,234", "5,678"], ","), (["1.234", "5.678"], ";")])
def test_a_lone_mark_before_three_digits_is_ambiguous(cells, sep):
    with refused("line 2.*--decimal"):
        trained(cells, sep)
    assert {trained(cells, sep, decimal=mark).data.values[0, 0] for mark in ".,"} == {1234, 1.234}


def test_training_settles_the_mark_for_the_same_kind_of_file():
    assert later(trained(["$1,234,567", "$12", "$3,000"]), ["$12,500"]) == [12500]
    commas = trained(["1,5", "2,5", "7"], ";")
    assert later(commas, ["1.125"], ";") == [1125]
    with refused("--decimal"):
        later(commas, ["1.125"])


@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Decimal(9, 3)])
@pytest.mark.parametrize("options", [{}, {"decimal": ","}, {"na": ("-999",)}])
def test_typed_numbers_have_no_decimal_mark(dtype, options):
    schema = trained(["1,5", "2,5", "7"], ";").schema
    x = pl.Series([1.125, 2.5, 3.0]).cast(dtype)
    pl.DataFrame({"y": [1, 2, 3], "x": x, "z": ["1,5", "2,5", "3"]}).write_parquet("typed.parquet")
    scored = read_dataset("typed.parquet", ReadOptions(**options), schema)
    fitted = read("typed.parquet", "y", ReadOptions(**options)).data
    assert scored.values[:, 0].tolist() == fitted.values[:, 0].tolist() == [1.125, 2.5, 3]


NUMBERS = ["1,234", "1.234", "1,5", "1.5", "7", "1.234,5", "1,234.5", "inf", "true", "1e3", "-nan"]
DAYS = ["01/02/2024", "13/02/2024", "02/13/2024", "2024-03-04"]


@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize(
    ("training", "training_sep", "pool"),
    [
        (["0", "1", "1"], ",", NUMBERS),
        (["1,5", "2", "3"], ";", NUMBERS),
        (["2024-01-01", "2024-01-02"], ",", DAYS),
        (["13/01/2024", "02/01/2024"], ",", DAYS),
    ],
)
def test_a_later_cell_is_read_the_same_beside_any_other(training, training_sep, pool, sep):
    file = trained(training, training_sep)

    def values(cells):
        try:
            return list(map(repr, later(file, cells, sep)))
        except InputError:
            return None

    alone = {cell: values([cell]) for cell in pool}
    readable = [cell for cell in pool if alone[cell]]
    assert values(readable) == [alone[cell][0] for cell in readable]
    for cell in set(pool) - set(readable):
        assert values([*readable, cell]) is None


@pytest.mark.parametrize(
    "pattern",
    ["%d-%b-%y", "%d%b%y", "%d %B %y", "%b %d, %y", "%d/%m/%y", "%d.%m.%y", "%d-%b-%y %I:%M %p"],
)
def test_two_digit_years_need_their_century(pattern):
    births = [date(year, 1, 25) for year in range(1950, 2005, 3)]
    cells = [day.strftime(pattern) for day in births]
    with refused("two-digit year") as error:
        trained(cells)
    remedy = re.search("--date-format '(.*?)'", error.value.message)[1]
    assert shown(trained(cells, date_format=remedy)) == list(map(str, births))
    with refused("two-digit year"):
        trained(cells, date_format=pattern)


@pytest.mark.parametrize("zone", ["EST5EDT", "UTC0"])
def test_zone_names_mean_the_same_on_every_machine(zone):
    one_column([f"2024-01-0{day} 10:00 EST" for day in range(1, 9)])
    options = ["--target", "y", "--dry-run", "--date-format", "%Y-%m-%d %H:%M %Z"]
    ran = installed("fit", "x.csv", *options, env={**os.environ, "TZ": zone})
    assert (ran.returncode, b"UTC" in ran.stderr) == (1, True)
    file = trained(["10h 1 2 2024 GMT", "11h 1 2 2024 UTC"], date_format="%Hh %d %m %Y %Z")
    assert shown(file) == ["2024-02-01 10:00:00", "2024-02-01 11:00:00"]


@pytest.mark.parametrize("pattern", ["%H:%M:%S", "%H.%M.%S", "%H:%M", "%I:%M %p"])
def test_times_of_day(pattern):
    times = [np.datetime64(97 * i, "m").item() for i in range(14)]
    file = trained([time.strftime(pattern) for time in times])
    assert shown(file) == [time.strftime("%H:%M:%S") for time in times]
    assert later(file, ["06:30", "10.03.00", "12:00 AM"]) == [6.5, 10.05, 0]
    with refused("not a time of day"):
        later(file, ["25:00"])


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (
            ["< 1 year", "1 year", "10+ years", *(f"{i} years" for i in range(2, 10))] * 4,
            "category",
        ),
        (["6 months", "1 year", "2 years"] * 4, "category"),
        (["Studio", *"12345"] * 4, "category"),
        (["1 year", "2 years", "3 years"] * 4, "number"),
        (["1e3", "2e3", "5"] * 4, "number"),
        (["Poor", "Average", "Good"] * 4, "category"),
        (["May", "June", "Mar 5"] * 4, "category"),
        (["1.2.3", "1.10.0", "2.0.1"] * 4, "category"),
        ([1_700_000_000_000_000_000 + 10**9 * i for i in range(12)], "number"),
        ([1_234_567_890_123_456_780 + i for i in range(4)] * 3, "category"),
    ],
)
def test_kinds(cells, kind):
    file = trained(cells)
    assert file.schema.features[0].kind == kind
    assert len(np.unique(file.data.values)) == len(set(cells))


@pytest.mark.parametrize("odd", [["?"] * 3, ["unknown"] * 3, ["#REF!"] * 3, ["1O"]])
def test_markers_and_slips_do_not_make_a_category(odd):
    with refused("--categorical"):
        trained([*"12345" * 5, *odd])


def test_big_whole_targets_stay_distinct():
    file = read(write("a.csv", table([[2**53 + i % 2, i] for i in range(20)], "yx")), "y")
    assert file.schema.classes == (str(2**53), str(2**53 + 1))


def test_true_and_false_match_one_and_zero():
    spellings = ["1", "TRUE", "true", "1.0", "0", "False", "fAlSe"]
    for cells in (["True", "False"], ["1", "0"], ["TRUE", "true", "0", "False", "1"]):
        file = trained(cells * 3)
        true = file.data.values[0, 0]
        assert later(file, spellings) == [true] * 4 + [1 - true] * 3
    with refused("not a number"):
        later(trained([0, 1, 35]), ["FALSE"])


@pytest.mark.parametrize("model", ["tree", "forest"])
def test_an_infinite_feature_lies_beyond_every_number(model, cli):
    rows = [[(x > 5) + 2 * (x == math.inf), x] for x in [-math.inf, *range(10), math.inf] * 20]
    cli("fit", write("a.csv", table(rows, "yx")), "--target y --model", model)
    scored = cli("predict a", write("b.csv", "x\n-Inf\n9\nInfinity\n"))
    assert scored.numbers("prediction") == pytest.approx([0, 1, 3])
    file = trained(["-inf", "2 kg", "inf"])
    assert (shown(file), file.data.values.max()) == (["-inf", "2", "inf"], sys.float_info.max)


def test_one_class_for_each_row_is_refused():
    with refused("40 classes in 40 rows.*--sep space"):
        read(write("a.csv", table([[f"{i}  a", i] for i in range(40)], "yx")), "y")
    pairs = read(write("a.csv", table([[f"c{i // 2}", i] for i in range(40)], "yx")), "y")
    assert len(pairs.schema.classes) == 20


def test_what_columns_become():
    columns = {
        "y": range(20),
        "zip": ["007", "123"] * 10,
        "user_id": range(100, 120),
        "name": [f"n{i}" for i in range(20)],
        "country": ["NA", "", "ZA", "NA"] * 5,
        "code": ["NA", "x"] * 10,
        "^a$": range(20),
        "*": ["1st", "2nd"] * 10,
        "void": [""] * 20,
        "paid": range(20),
        "shop_id": [1, 2] * 10,
    }
    file = read(write("data.csv", table(zip(*columns.values(), strict=True), columns)), "y")
    assert {column.name: column.levels for column in file.schema.features} == {
        "zip": ("007", "123"),
        "country": ("NA", "ZA"),
        "code": ("x",),
        "^a$": (),
        "*": ("1st", "2nd"),
        "paid": (),
        "shop_id": (),
    }
    assert [name for name, _ in file.left_out] == ["user_id", "name", "void"]
    assert read("data.csv", "y", features=["user_id"]).schema.names == ["user_id"]


def test_a_late_word_is_found_in_a_file_of_many_blocks():
    rows = [[i % 7, i] for i in range(200_000)]
    rows[199_990][1] = "oops"
    with refused("'oops' at line 199992"):
        read(write("data.csv", table(rows, "yx")), "y")


def test_later_files_match_loosely_where_that_is_safe():
    write("a.csv", "y,Size,ok\n1,12,TRUE\n2,7,FALSE\n3,7,TRUE\n")
    schema = read("a.csv", "y", categorical=["Size"]).schema
    write("b.csv", "OK,extra,size\ntrue,1,12.0\nFalse,2,8\n")
    assert read_dataset("b.csv", ReadOptions(), schema).values.tolist() == [[0, 1], [2, 0]]
    write("c.csv", "7,TRUE\n")
    assert read_dataset("c.csv", ReadOptions(header=False), schema).values.tolist() == [[1, 1]]


def test_too_many_classes_or_levels_are_refused(monkeypatch):
    with refused("limit of 1,000"):
        read(write("classes.csv", table([[f"c{i}", i] for i in range(1001)], "yx")), "y")
    monkeypatch.setattr("forestcli.data.infer.MAX_LEVELS", 2)
    with refused("3 levels"):
        read(write("levels.csv", table()), "y")


def test_full_width_letters_do_not_hide_numbers_or_dates():
    lines = [f"US＄{i},Ｊａｎ {1960 + i},{i % 7}\n" for i in list(range(20)) * 3]
    schema = read(write("wide.csv", "price,day,y\n" + "".join(lines)), "y").schema
    assert [column.kind for column in schema.features] == ["number", "date"]


def test_an_extra_field_is_row_names_only_if_training_had_them(cli):
    write("named.csv", table([[f'"r{i}"', *row] for i, row in enumerate(ROWS)]))
    assert "row names" in cli("fit named.csv --target y --trees 3").err
    assert len(cli("predict named named.csv").rows) == len(ROWS)
    cli("fit", write("plain.csv", table()), "--target y --trees 3")
    assert "one field more" in cli("predict plain named.csv", status=1).err
