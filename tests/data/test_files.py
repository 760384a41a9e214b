"""Files as people save them give the clean file's result, or a message that names the cause."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import os
import re
import subprocess
import sys
import threading
import time

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import COMMAND, installed, read, refused, write

from forestcli.data.blocks import TextBlock
from forestcli.data.encode import read_dataset
from forestcli.data.options import ReadOptions
from forestcli.data.reader import Reader
from forestcli.data.source import TextStream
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


def with_cell(row, index, text):
    rows = [list(cells) for cells in ROWS]
    rows[row][index] = text
    return table(rows)


def parquet():
    buffer = io.BytesIO()
    pl.read_csv(CLEAN.encode(), try_parse_dates=True).write_parquet(buffer)
    return buffer.getvalue()


def long_zstd(data):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return compressor.compress(data) + compressor.flush()


def contents_of(path, expected=(), scoring=False, **options):
    """The names, each row with its line, and the notes."""
    with Reader(str(path), ReadOptions(**options), expected) as reader:
        if scoring:
            reader.prepare_to_score(expected[0] == "", keep_blank_rows=True)
        rows = [
            (int(line), [cell or "" for cell in row])
            for block in reader.blocks()
            for line, *row in zip(block.lines, *block.text(range(len(reader.names))), strict=True)
        ]
        return reader.names, rows, reader.notes


CLEAN = table()
HALVES = CLEAN.encode()[:200], CLEAN.encode()[200:]
COMPRESSORS = [gzip, bz2, lzma, zstd]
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
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "empty last column": table(end=",\n"),
    "trailing separators in rows": ",".join(HEADER) + "\n" + table(ROWS[1:], ROWS[0], end=",\n"),
    "row names": table([[f'"{i}"', *row] for i, row in enumerate(ROWS)], ['""', *HEADER]),
    "unlabelled row names": table([[f'"{i}"', *row] for i, row in enumerate(ROWS)]),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "parquet": parquet(),
    "titles": "Sales, by town,,,\ny,,,,\n# exported today\n\n" + CLEAN,
    "joined files": table(ROWS[:6]) + table(ROWS[6:]),
    "sep line": "sep=;\n" + table(sep=";"),
    "joined files, saved in different ways": table(ROWS[:6])
    + "\ufeff"
    + table(ROWS[6:], cell='"{}"'.format),
    "a title that is the target's name": "Y\nby town\n" + CLEAN,
    "padding below": CLEAN + ",,,,\n" * 70 + "\n",
    "padded xz": lzma.compress(HALVES[0]) + bytes(8) + lzma.compress(HALVES[1]) + bytes(4),
    "zstd with skippable frames": b"".join(
        b"\x5a*M\x18\x04\0\0\0abcd" + zstd.compress(half) for half in HALVES
    ),
    "zstd with a long window": long_zstd(CLEAN.encode()),
    **{
        f"three {module.__name__} streams": b"".join(map(module.compress, [b"", *HALVES]))
        for module in COMPRESSORS
    },
}
REFUSED = {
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
    "only blank rows": (table([[""] * 5] * 500), "Every row.*blank"),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding"),
    "workbook": (b"PK\x03\x04rest", "workbook"),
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
    schema = found.schema if "row names" in name else clean.schema
    np.testing.assert_array_equal(
        read_dataset(str(path), ReadOptions(), schema).values, clean.data.values
    )


@pytest.mark.parametrize("name", REFUSED)
def test_a_message_that_names_the_cause(name, clean):
    contents, message = REFUSED[name]
    with refused(message):
        read(write("data.csv", contents), "y")
    with refused(message):
        read_dataset("data.csv", ReadOptions(), clean.schema)


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        (table([["m", "EUR"], *ROWS]), {"drop_lines": {2}}),
        (
            table([[*row[:4], row[4] or "NA"] for row in ROWS], sep=" \t ", cell='"{}"'.format),
            {"sep": "space"},
        ),
        (table(sep=" ", cell=lambda text: f'"{text}"' if " " in text else text), {"sep": " "}),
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


@pytest.mark.parametrize("module", COMPRESSORS)
def test_damage_to_a_later_stream_is_never_taken_for_the_end(module):
    first, second = (module.compress(part.encode()) for part in (CLEAN, CLEAN * 2))
    flipped = [second[:at] + bytes([second[at] ^ 255]) + second[at + 1 :] for at in (0, 1, 30)]
    for damaged in (*flipped, second[:1], second[:20], second[:-1]):
        with refused("damaged|not utf-8"):
            contents_of(write("data", first + damaged))


@pytest.mark.parametrize("module", COMPRESSORS)
def test_a_stream_larger_than_a_piece(module):
    rows = contents_of(
        write("data", module.compress(b"a,b\n" + (b"1," + b"2" * 999 + b"\n") * 900))
    )[1]
    assert len(rows) == 900


@pytest.mark.parametrize("name", ["byte-order mark", "gzip", "xz", "parquet", "titles"])
def test_a_non_blocking_pipe_that_starts_a_byte_at_a_time(name, monkeypatch):
    expected = contents_of(path := write("data", SAME[name]), ["y"])[:2]
    data, (out, into) = path.read_bytes(), os.pipe()
    os.set_blocking(out, False)

    def feed():
        with open(into, "wb", buffering=0) as pipe:
            for piece in (*(data[i : i + 1] for i in range(7)), data[7:150], data[150:]):
                time.sleep(0.005)
                pipe.write(piece)

    threading.Thread(target=feed).start()
    with open(out) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert contents_of("-", ["y"])[:2] == expected


@pytest.mark.parametrize("sep", ";\t")
def test_an_extra_field_is_row_names_only_if_training_had_them(sep):
    write("data.csv", "id,x\n7,1,5\n8,2,6\n".replace(",", sep))
    with refused("one field more"):
        contents_of("data.csv", ["id", "x"], scoring=True)
    names, rows, notes = contents_of("data.csv", ["", "id", "x"], scoring=True)
    assert (names, rows[0][1]) == (["", "id", "x"], ["7", "1", "5"]) and "row names" in notes[0]


def test_blank_rows_are_scored_but_padding_is_not():
    write("data.csv", "x,z\n,\n1,1\n\n,\n2,2\n,\n,\n\n")
    _, rows, notes = contents_of("data.csv", ["x", "z"], scoring=True)
    assert rows == [(2, ["", ""]), (3, ["1", "1"]), (5, ["", ""]), (6, ["2", "2"])]
    assert notes == ["Skipped 3 blank lines of data.csv."]
    _, rows, notes = contents_of("data.csv", ["x"])
    assert ([line for line, _ in rows], notes) == ([3, 6], ["Skipped 5 blank lines of data.csv."])


def test_skipped_lines_are_counted():
    write("data.csv", "Cars\nlow,big,bad\nhigh,big,good\nlow,big,bad\nlow,big,bad\nlow,tiny,bad\n")
    title, dropped, repeated = contents_of("data.csv", ["bad"], drop_lines={3})[2]
    assert "line 2" in title and "1 dropped line " in dropped
    assert re.search("2 repeated header lines.*--no-header", repeated)


NUMBERS = "".join(f"{i}.5,{i % 3},{i * i}.25\n" for i in range(12))


@pytest.mark.parametrize(
    ("contents", "given", "named"),
    [
        (NUMBERS, "", "--no-header"),
        ("a note\n" + NUMBERS, "--no-header", "--skip-rows 1"),
        ("|a note\n" + NUMBERS, "", "--no-header --skip-rows 1"),
        (NUMBERS.replace(",", "   "), "--no-header", "--sep space"),
        (NUMBERS.replace(",", " "), "--no-header", "--sep space"),
        (NUMBERS.replace(",", "  ").replace("\n", '\t"a car"\n'), "--no-header", "--sep space"),
        ("V1  V2  V3\n" + NUMBERS.replace(",", "  "), "", "--sep space"),
    ],
)
def test_the_error_names_the_options_that_settle_it(cli, contents, given, named):
    write("data", contents)
    command = f"fit data --target V3 --trees 5 {given}"
    error = cli(command, status=1).err
    assert all(option in " ".join(error.split()) for option in re.findall(r"--\S+(?: \w+)?", named))
    cli(command, named)


def healthy_table(rng):
    width, height = rng.choice([2, 3, 5, 40, 300]), rng.choice([1, 2, 3, 10, 80])
    kinds = [
        ["0", "1", "2"], ["Poor", "Average", "Good"], ["1.5", "-2.25", "1e3"], ["1,5", "2,25"],
        ["a;b;c", "a|b|c|d", "x, y"], ["12 500", "555 0100"], ["52.5 13.4", "48.9 2.4"],
        ['5" nail', "two\nlines", "c0"], ["c1", "c0", "id"],
    ]  # fmt: skip
    columns = [rng.choice(kinds[rng.integers(len(kinds))], height) for _ in range(width)]
    cells = np.where(
        rng.random((height, width)) < rng.choice([0, 0.5, 0.95]), "", np.array(columns).T
    )
    form = rng.choice(["c{}", "{}", "size {}", "w, {} (kg)"])
    names = [form.format(i) for i in range(width)]
    return names, [row for row in cells.tolist() if any(row) and row != names]


@pytest.mark.parametrize("sep", ",;\t|")
def test_no_guess_disturbs_a_healthy_table(sep):
    rng = np.random.default_rng(ord(sep))
    for _ in range(60):
        names, rows = healthy_table(rng)
        with open("data.csv", "w", newline="") as file:
            csv.writer(file, delimiter=sep).writerows([names, *rows])
        for expected, scoring in ((names[-1:], False), (names, True)):
            found_names, found, notes = contents_of("data.csv", expected, scoring)
            assert (found_names, [row for _, row in found], notes) == (names, rows, [])


def test_a_row_that_spells_the_target_is_not_taken_for_the_header():
    names, rows, _ = contents_of(write("data.csv", "size,class,\nbig,good,\nsmall,bad,\n"), ["bad"])
    assert (names, len(rows)) == (["size", "class"], 2)


def test_a_pandas_index_in_parquet_is_not_a_feature():
    pl.read_csv(CLEAN.encode()).with_row_index("__index_level_0__").write_parquet("data.parquet")
    assert read("data.parquet", "y").schema.names == HEADER[1:]


def test_typed_numbers_come_as_numbers():
    types = [pl.Float64, pl.Float32, pl.Decimal(9, 3), pl.String]
    cells = pl.Series(["1.125", "0.1", None])
    pl.DataFrame({str(kind): cells.cast(kind) for kind in types}).write_parquet("data.parquet")
    with Reader("data.parquet", ReadOptions()) as reader:
        values, unsure = next(reader.blocks()).numbers(range(4))
    np.testing.assert_array_equal(values[:, :3].T, [[1.125, 0.1, np.nan]] * 3)
    assert unsure.tolist() == [False, False, False, True]


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_unusual_parquet_types_pass_through(cli, form):
    cli("fit", write("data.csv", CLEAN), "--target y --trees 5")
    last_day = pl.lit(datetime.datetime(9999, 12, 31, 23, tzinfo=datetime.UTC))
    pl.read_csv("data.csv").with_columns(
        wait=datetime.timedelta(seconds=90),
        until=last_day.dt.convert_time_zone("Asia/Tokyo"),
        raw=pl.lit(b"bytes"),
    ).write_parquet("data.parquet")
    out = cli("predict data data.parquet --format", form).out
    assert len(re.findall("PT(?:1M30|90)S", out)) == out.count("10000-01-01") == len(ROWS)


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


def test_limits_are_refused():
    with refused("limit of 16 MB"):
        read(write("long.csv", 'y,x\n1,2\n3,"' + "a\n" * 9_000_000), "y")
    with refused("limit of 100,000"):
        read(write("wide.csv", "y," + ",".join(map(str, range(100_000))) + "\n"), "y")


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
        assert len(data.values) == len(data.targets) > 0


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_of_several_blocks_keeps_every_row(ending):
    cells = [f"{i}\n{i}" if i % 3 == 0 else str(i) for i in range(150_000)]
    text = ending.join(["a,b", *(f'1,"{cell}"' for cell in cells)])
    with Reader(write("long.csv", text.encode()), ReadOptions()) as reader:
        blocks = [block.text([1])[0].to_list() for block in reader.blocks()]
    assert len(blocks) > 2
    assert [cell for block in blocks for cell in block] == cells


def in_pieces(text, step, *arguments, **options):
    """What is read if the text arrives so many bytes at a time, or the error."""

    def read_piece(stream, size, wait=True, before=b""):
        stream.ended = not pieces
        return before + pieces.pop().encode() if pieces else before

    pieces = [text[start : start + step] for start in range(0, len(text), step)][::-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TextStream, "read", read_piece)
        try:
            return contents_of(write("pieces.csv", ""), *arguments, **options)
        except InputError as error:
            return str(error)


@settings(QUICK, max_examples=150)
@given(
    st.lists(st.lists(st.text('a,"\n\r é', max_size=4), min_size=2, max_size=2), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 9),
)
def test_cells_survive_however_the_text_arrives(rows, end, step):
    rows = [[f"k{i}", *row] for i, row in enumerate(rows)]
    text = table(
        rows,
        ["k", "a", "b"],
        cell=lambda c: '"' + c.replace('"', '""') + '"' if re.search('[,"\n\r]', c) else c,
        end=end,
    )
    assert [row for _, row in in_pieces(text, step, ["k"])[1]] == rows


LINES = ["1,2", "1,2", "3,", ",", ",,", "", " ", '"",""', "\u00a0,", "x,y", " x , y", '"x",y']
LINES += ["\ufeffx,y", "x,y,", "x,yy", '"a\n\nb",1', '1, "a,b"', '5",1', '"r",1,2', "7"]


@settings(QUICK, max_examples=250)
@given(
    st.sampled_from(["x,y", "Title\nx,y", "\ufeffx,y", "x"]),
    st.lists(st.sampled_from(LINES), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 12),
    st.booleans(),
)
def test_rows_and_notes_do_not_depend_on_how_the_text_arrives(header, lines, end, step, scoring):
    text = end.join([header, *lines])
    assert in_pieces(text, step, ["x"], scoring) == in_pieces(text, len(text), ["x"], scoring)


@pytest.mark.parametrize("line", LINES[1:-2])
def test_a_line_is_read_alike_beside_plain_and_odd_neighbours(line):
    plain, odd = (
        in_pieces(f"x,y\n1,2\n{line}\n{neighbour},2\n", 99, ["x", "y"], True)
        for neighbour in ("1", '1"')
    )
    assert (plain[1][:-1], plain[2]) == (odd[1][:-1], odd[2])


@settings(QUICK, max_examples=1000)
@given(
    st.lists(st.sampled_from(["a", ",", '"', '""', "\n", "\r\n", "\r", " ", "a,a\n"]), max_size=12)
)
def test_records_taken_as_they_are_read_as_the_csv_module_reads_them(pieces):
    text = "".join(pieces).encode() + b"\n"
    if scanned := scan_records(text, ord(","), 2, b"x,y", 100):
        lines, used = scanned
        reader = csv.reader(io.StringIO(text[:used].decode(), newline=""), strict=True)
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
        columns = TextBlock(text[:used], lines[:-1], ",", 2, True).text([0, 1])
        assert [[cell or "" for cell in row] for row in zip(*columns, strict=True)] == list(rows)
        assert lines.tolist() == [0, *ends]
