"""A row of units under the header is never scored or learned from."""

import pytest
from support import write

ROWS = [f"C{i},{i % 7},{'abc'[i % 3]},{i % 5 / 2},{['no', 'yes'][i % 2]}" for i in range(40)]


def table(name, first, rows=ROWS):
    return write(name, "\n".join(["id,x,kind,size,late", *filter(None, [first]), *rows]) + "\n")


@pytest.mark.parametrize("units", [",,,-,", ",,-,,", ",,,kg,", "-,,[-],m/s2,(y/n)", ",NA,,,-"])
def test_predict_names_the_line_whichever_columns_hold_units(cli, units):
    cli("fit", table("t.csv", ""), "--target size --features x,kind --trees 3")
    table("new.csv", units)
    refusal = cli("predict t new.csv", status=1)
    assert "--drop-lines 2" in refusal.err and not refusal.rows
    assert cli("predict t new.csv --drop-lines 2").out == cli("predict t t.csv").out


def test_units_become_neither_a_class_nor_a_level(cli):
    assert "--drop-lines 2" in cli("fit", table("t.csv", ",,,,-"), "--target late", status=1).err
    found = cli("fit", table("t.csv", ",,-,,"), "--target late --dry-run")
    assert "3 levels: a, b, c" in found.out


@pytest.mark.parametrize(
    ("first", "options"),
    [
        (",,,,", ""),
        ("C99,,,,", ""),
        ("Ann,,,,", ""),
        (",,new,,", ""),
        (",,,?,", ""),
        (",,,NA,", ""),
        (",3,--,,", ""),
        (",,-,,", ""),
        (",--,,,", "--na x=--"),
    ],
)
def test_a_sparse_first_row_is_scored(cli, first, options):
    table("t.csv", "", [*ROWS, "C50,1,-,1,no"])
    cli("fit t.csv --target size --features x,kind --trees 3")
    assert len(cli("predict t", table("new.csv", first), options).rows) == len(ROWS) + 1
