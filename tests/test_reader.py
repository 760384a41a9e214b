"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMMAND, installed, read, write

from forestcli.data import reader as reader_module
from forestcli.data.blocks import TextBlock
from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Reader
from forestcli.data.records import RecordCutter
from forestcli.errors import ForestError, InputError
from forestcli.kernels.records import scan_records

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEADER = ["y", "price", "town", "day", "count"]
TOWNS = ["Zürich", "São Paulo", "Oslo"]
ROWS = [
    [
        f"{i * 1.5 % 7:g}",
        f"{1000.25 + 311 * i}",
        TOWNS[i % 3],
        f"2024-{i % 12 + 1:02}-{i + 3:02}",
        f"{i % 4}" * (i != 5),
    ]
    for i in range(14)
]


def table(rows=ROWS, header=HEADER, sep=",", cell=lambda text: text, end="\n"):
    return "".join(sep.join(map(cell, row)) + end for row in [header, *rows])


def with_column(index, change):
    return [[*row[:index], change(row[index]), *row[index + 1 :]] for row in ROWS]


def with_cell(row, index, text):
    rows = [list(cells) for cells in ROWS]
    rows[row][index] = text
    return table(rows)


def dates(pattern):
    return with_column(3, lambda day: np.datetime64(day).item().strftime(pattern))


def parquet():
    buffer = io.BytesIO()
    pl.read_csv(CLEAN.encode(), try_parse_dates=True).write_parquet(buffer)
    return buffer.getvalue()


CLEAN = table()
SAME = {
    "semicolon": table(sep=";"),
    "tab": table(sep="\t"),
    "bar": table(sep="|"),
    "byte-order mark": "\ufeff" + table(cell='"{}"'.format),
    "crlf": table(end="\r\n"),
    "cr": table(end="\r"),
    "doubled cr": table(end="\r\r\n"),
    "no final line end": CLEAN.rstrip(),
    "padded": table(cell=" {}\u00a0".format),
    "padded quotes": table(cell='"{}"'.format, sep=", "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,\n  \n"),
    "empty last column": table(end=",\n"),
    "trailing separators in rows": ",".join(HEADER) + "\n" + table(ROWS[1:], ROWS[0], end=",\n"),
    "row names": table([[f'"{i}"', *row] for i, row in enumerate(ROWS)], ['""', *HEADER]),
    "unlabelled row names": table([[f'"{i}"', *row] for i, row in enumerate(ROWS)]),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "parquet": parquet(),
    "titles": "Sales, by town,,,\ny,,,,\n# exported today\n\n" + CLEAN,
    "joined files": table(ROWS[:6]) + table(ROWS[6:]),
    "sep line": "sep=;\n" + table(sep=";"),
    "decimal commas": table(sep=";", cell=lambda text: text.replace(".", ",")),
    "thousands": table(with_column(1, lambda text: f'"{float(text):,}"')),
    "thousands with points": table(
        sep=";",
        rows=with_column(1, lambda text: f"{float(text):_}"),
        cell=lambda t: t.replace(".", ",").replace("_", "."),
    ),
    "currency": table(with_column(1, "${}".format)),
    "units": table(with_column(1, "{} kg".format)),
    "full-width digits": table(with_column(4, lambda text: text and chr(ord(text) + 0xFEE0))),
    "gap spelled n/a": with_cell(5, 4, "n/a"),
    "gap spelled NA": with_cell(5, 4, "NA"),
    "day first": table(dates("%d.%m.%Y")),
    "month first": table(dates("%m/%d/%Y")),
    "month names": table(dates('"%B %d, %Y"')),
    "midnight": table(dates("%Y-%m-%dT02:00:00+02:00")),
}
REFUSED = {
    "units row": (table([["m", "EUR", "", "", "n"], *ROWS]), "line 2.*--drop-lines 2"),
    "totals row": (
        table([*ROWS, ["", str(sum(float(r[1]) for r in ROWS)), "Total", "", ""]]),
        "line 16.*--drop-lines 16",
    ),
    "averages row": (table([*ROWS, ["", "3021.75", "Average", "", ""]]), "line 16.*--drop-lines"),
    "named zones": (table(dates("%Y-%m-%d 10:00 EST")), "line 2.*--date-format"),
    "local and zoned times": (
        table(dates("%Y-%m-%d 10:00")).replace(":00,", ":00+09:00,", 1),
        "line 2.*zone",
    ),
    "word among numbers": (with_cell(3, 1, "unknown"), "'unknown' at line 5.*--na unknown"),
    "spreadsheet error": (with_cell(3, 1, "#DIV/0!"), "line 5.*--na"),
    "spreadsheet error in text": (with_cell(3, 2, "#REF!"), "line 5.*--na"),
    "infinity": (with_cell(3, 1, "inf"), "line 5.*finite"),
    "mixed units": (
        table(with_column(1, "{} kg".format)).replace("1311.25 kg", "1311.25 lb"),
        "line 3.*unit|unit",
    ),
    "mixed marks": (with_cell(3, 1, '"7,5"'), "line 5.*--decimal"),
    "impossible date": (with_cell(3, 3, "2024-02-30"), "line 5.*not a date"),
    "serial among dates": (with_cell(3, 3, "45321"), "line 5.*not a date"),
    "day or month": (table(dates("0%w/11/%Y")).replace("00/", "07/"), "line 2.*--date-format"),
    "short years": (table(dates("%d/%m/%y")), "line 2.*--date-format"),
    "short row": (CLEAN.replace(",Oslo", "", 1), "Line 4.*4 fields"),
    "long row": (with_cell(3, 1, "1,5"), "Line 5.*6 fields"),
    "short and long rows": (with_cell(3, 1, "1,5").replace(",Oslo", "", 1), "Line 4"),
    "stray quote": (with_cell(3, 2, '"Oslo'), "Line 5.*quote"),
    "stray quotes that pair up": (
        with_cell(3, 2, '"Oslo').replace("2555.25,Oslo", '2555.25,"Oslo"'),
        "Line 5.*quote",
    ),
    "duplicate names": (
        table([[*row, "1"] for row in ROWS], [*HEADER, "price"]),
        "Columns 2 and 6",
    ),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding"),
    "workbook": (b"PK\x03\x04rest", "workbook"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-20], "cut short"),
    "cut parquet": (parquet()[:-20], "Parquet"),
}


@pytest.fixture
def clean():
    return read(write("clean.csv", CLEAN), "y")


@pytest.mark.parametrize("name", SAME)
def test_the_same_result(name, clean):
    path = write("d[1] *é.csv", SAME[name])
    found = read(path, "y")
    assert [(c.name, c.kind, c.levels) for c in found.schema.features] == [
        (c.name, c.kind, c.levels) for c in clean.schema.features
    ]
    np.testing.assert_array_equal(found.data.values, clean.data.values)
    np.testing.assert_array_equal(found.data.targets, clean.data.targets)
    # A unit that training never had could be any unit, so only its own model may accept it.
    schema = found.schema if name in ("currency", "units") else clean.schema
    np.testing.assert_array_equal(
        read_dataset(str(path), ReadOptions(), schema).values, clean.data.values
    )


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_that_names_the_cause(name, clean):
    contents, message = REFUSED[name]
    with pytest.raises(InputError, match=message):
        read(write("data.csv", contents), "y")
    with pytest.raises(InputError, match=message):
        read_dataset("data.csv", ReadOptions(), clean.schema)


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (REFUSED["units row"][0], {"drop_lines": {2}}),
        (REFUSED["totals row"][0], {"drop_lines": {16}}),
        (with_cell(5, 4, "-999.0"), {"na": ("-999",)}),
        (table(dates("%d/%m/%y")), {"date_format": "%d/%m/%y"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("a,b,c,d,y\n" + CLEAN, {"skip_rows": 1}),
        (table(sep="~"), {"sep": "~"}),
    ],
)
def test_each_remedy_works(contents, options, clean):
    np.testing.assert_array_equal(
        read(write("data.csv", contents), "y", ReadOptions(**options)).data.values,
        clean.data.values,
    )


@pytest.mark.parametrize(
    "contents", ['y,x\n1,"1,234"\n2,"5,678"\n3,9\n', "y;x\n1;1.234\n2;5.678\n3;9\n"]
)
def test_a_lone_mark_before_three_digits_is_ambiguous(contents):
    with pytest.raises(InputError, match="line 2.*--decimal"):
        read(write("data.csv", contents), "y")
    assert {
        read("data.csv", "y", ReadOptions(decimal=mark)).data.values[0, 0] for mark in ".,"
    } == {1234, 1.234}


def test_a_trained_decimal_comma_does_not_rescale_an_ordinary_file():
    schema = read(write("a.csv", "y;x\n1;1,5\n2;2,5\n3;7\n"), "y").schema
    assert (
        read_dataset(str(write("b.csv", "x;z\n1.125;a\n")), ReadOptions(), schema).values[0, 0]
        == 1125
    )
    with pytest.raises(InputError, match="--decimal"):
        read_dataset(str(write("c.csv", "x,z\n1.125,a\n")), ReadOptions(), schema)


def test_what_columns_become():
    columns = {
        "y": range(20), "zip": ["007", "123"] * 10, (
            "user_id"
        ): range(100, 120), "name": [f"n{i}" for i in range(20)],
        (
            "country"
        ): ["NA", "", "ZA", "NA"] * 5, (
            "code"
        ): ["NA", "x"] * 10, "^a$": range(20), "*": ["1st", "2nd"] * 10, "void": [""] * 20,
    }  # fmt: skip
    file = read(
        write("data.csv", table(list(zip(*columns.values(), strict=True)), columns, cell=str)), "y"
    )
    expected = {
        "zip": ("007", "123"),
        "country": ("NA", "ZA"),
        "code": ("x",),
        "^a$": (),
        "*": ("1st", "2nd"),
    }
    assert {column.name: column.levels for column in file.schema.features} == expected
    assert [name for name, _ in file.left_out] == ["user_id", "name", "void"]
    assert read("data.csv", "y", features=["user_id"]).schema.names == ["user_id"]


def test_a_late_word_is_found_in_a_file_of_many_blocks(monkeypatch):
    monkeypatch.setattr(reader_module, "_BLOCK_ROWS", 1000)
    rows = [[str(i % 7), str(i)] for i in range(100_000)]
    rows[99_990][1] = "oops"
    with pytest.raises(InputError, match="'oops' at line 99992"):
        read(write("data.csv", table(rows, ["y", "x"])), "y")


def test_later_files_match_loosely_where_that_is_safe():
    schema = read(
        write("a.csv", "y,Size,ok\n1,12,TRUE\n2,7,FALSE\n3,7,TRUE\n"), "y", categorical=["Size"]
    ).schema
    later = read_dataset(
        str(write("b.csv", "OK,extra,size\ntrue,1,12.0\nFalse,2,8\n")), ReadOptions(), schema
    )
    assert later.values.tolist() == [[0, 1], [2, 0]]
    assert read_dataset(
        str(write("c.csv", "7,TRUE\n")), ReadOptions(header=False), schema
    ).values.tolist() == [[1, 1]]


def test_one_column_keeps_its_blank_rows():
    schema = read(write("a.csv", "y,x\n1,2\n2,3\n3,4\n"), "y").schema
    values = read_dataset(str(write("b.csv", "x\n1\n\n3\n\n\n")), ReadOptions(), schema).values
    np.testing.assert_array_equal(values[:, 0], [1, np.nan, 3])


def test_pipes_and_an_ascii_locale():
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert (
        installed(
            "fit", "-", "--target", "town", "--trees", 5, input=SAME["parquet"], env=environment
        ).returncode
        == 0
    )
    write("data.gz", SAME["gzip"])
    ran = subprocess.run(
        ["bash", "-c", '"$0" predict model <(cat data.gz)', COMMAND],
        capture_output=True,
        env=environment,
    )
    assert [
        line.rpartition(",")[0] for line in ran.stdout.decode().splitlines()
    ] == CLEAN.splitlines()
    drawn = installed("pdp", "model", "price", env=environment)
    assert (drawn.returncode, drawn.stdout.isascii(), b"\\u2" in drawn.stdout) == (0, True, False)


def test_limits_are_refused(monkeypatch):
    with pytest.raises(InputError, match="limit of 16 MB"):
        read(write("long.csv", 'y,x\n1,2\n3,"' + "a\n" * 9_000_000), "y")
    with pytest.raises(InputError, match="limit of 100,000"):
        read(write("wide.csv", "y," + ",".join(map(str, range(100_000))) + "\n"), "y")
    with pytest.raises(InputError, match="limit of 1,000"):
        read(write("classes.csv", table([[f"c{i}", str(i)] for i in range(1001)], ["y", "x"])), "y")
    monkeypatch.setattr("forestcli.data.infer.MAX_LEVELS", 2)
    with pytest.raises(InputError, match="3 levels"):
        read(write("levels.csv", CLEAN), "y")


PIECES = st.sampled_from(
    [
        b",",
        b";",
        b"\n",
        b"\r",
        b'"',
        b" ",
        b"y",
        b"1",
        b"0",
        b".",
        b"-",
        b"e",
        b"NA",
        b"\t",
        b"1/2/2024",
        b"%",
        b"\xc3\xa9",
    ]
)
QUICK = settings(max_examples=400, deadline=None, derandomize=True, database=None)


@QUICK
@given(
    st.sampled_from([b"", b"y,x\n", b"y,x\n1,2\n2,3\n", b"\x1f\x8b", b"PAR1\x15"]),
    st.lists(PIECES | st.binary(max_size=2), max_size=30),
)
def test_any_bytes_give_a_table_or_a_clean_error(start, pieces):
    try:
        data = read(write("any.csv", start + b"".join(pieces)), "y").data
    except ForestError as error:
        assert not re.search("[\n\r]", str(error))
    else:
        assert len(data.values) == len(data.targets) > 0 and not np.isinf(data.values).any()


@QUICK
@given(
    st.lists(st.lists(st.text('a,"\n\r é', max_size=4), min_size=2, max_size=2), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 9),
)
def test_cells_survive_however_the_text_arrives(rows, end, step):
    rows = [[f"k{i}", *row] for i, row in enumerate(rows)]
    text = "".join(
        ",".join('"' + c.replace('"', '""') + '"' if re.search('[,"\n\r]', c) else c for c in row)
        + end
        for row in rows
    ).encode()
    cutter = RecordCutter("text", ",", ["k", "a", "b"], 2, frozenset())
    parts = [
        cutter.cut(text[start : start + step], False).text for start in range(0, len(text), step)
    ]
    Path("cut.csv").write_bytes(b"k,a,b\n" + b"".join(parts) + cutter.cut(b"", True).text)
    with Reader("cut.csv", ReadOptions(sep=",", skip_rows=0)) as reader:
        found = [
            [cell or "" for cell in row]
            for block in reader.blocks()
            for row in zip(*block.text(range(3)), strict=True)
        ]
    assert found == rows


@settings(QUICK, max_examples=1000)
@given(
    st.lists(st.sampled_from(["a", ",", '"', '""', "\n", "\r\n", "\r", " ", "a,a\n"]), max_size=12)
)
def test_records_taken_as_they_are_read_as_the_csv_module_reads_them(pieces):
    text = "".join(pieces).encode() + b"\n"
    if scanned := scan_records(text, ord(","), 2, (b"x,y", b'"x","y"'), 100):
        lines, used = scanned
        reader = csv.reader(io.StringIO(text[:used].decode(), newline=""), strict=True)
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        columns = TextBlock(text[:used], lines[:-1], ",", 2, True).text([0, 1])
        assert [[cell or "" for cell in row] for row in zip(*columns, strict=True)] == list(rows)
        assert lines.tolist() == [0, *ends]


def test_full_width_letters_do_not_hide_numbers_or_dates():
    lines = [f"US＄{i},Ｊａｎ {1960 + i},{i % 7}\n" for i in list(range(20)) * 3]
    schema = read(write("wide.csv", "price,day,y\n" + "".join(lines)), "y").schema
    assert [column.kind for column in schema.features] == ["number", "date"]
