"""predict in a pipeline or a crontab."""

import gzip
import os
import select
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import AIR, CHURN, COMMAND, IRIS, WORKERS, forest, mixed, selection, write, write_rows

from forestcli.learn.cart.fit import fit_tree

HEADER, *LINES = CHURN.read_text().splitlines()


@pytest.fixture
def churn(cli):
    cli("fit", CHURN, "--target churned --trees 20")


def test_cells_pass_through_unchanged(cli, churn):
    notes = ["007", " 1.50 ", "NA", '5" nail', "a,b", "two\r\nlines", "=1+1", ""]
    written = ["007", " 1.50 ", "NA", '5" nail', '"a,b"', '"two\r\nlines"', "=1+1", ""]
    write(
        "batch.csv",
        "\n".join(
            [
                HEADER + ",note",
                *(f"{line},{note}" for line, note in zip(LINES, written, strict=False)),
            ]
        ),
    )
    scored = cli("predict churn batch.csv")
    assert ([row["note"] for row in scored.rows], scored.err) == (notes, "")


def test_no_rows_give_a_header_and_no_input_an_error(cli, churn):
    assert cli("predict churn", write("none.csv", HEADER), "--keep id").out == "id,prediction\n"
    assert "is empty" in cli("predict churn", write("none.csv", ""), status=1).err


def test_a_slow_pipe_is_answered_row_by_row(churn):
    with subprocess.Popen(
        [COMMAND, "predict", "churn", "--keep", "id"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    ) as child:
        child.stdin.write(HEADER.encode() + b"\n")
        for line in LINES[:3]:
            child.stdin.write(line.encode() + b"\n")
            assert select.select([child.stdout], [], [], 60)[0]
            assert (
                os.read(child.stdout.fileno(), 999).decode().splitlines()[-1].startswith(line[:5])
            )


@pytest.mark.parametrize(
    "command",
    [
        "predict churn big.csv",
        "explain churn big.csv --format csv",
        "pdp churn logins support_calls --ice --format csv",
    ],
)
def test_head_ends_quietly(churn, command):
    write("big.csv", "\n".join([HEADER, *LINES * 50]))
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f'"$0" {command} | head -1', COMMAND], capture_output=True
    )
    assert (ran.returncode, ran.stderr, ran.stdout.count(b"\n")) == (0, b"", 1)


def test_output_is_whole_or_absent_and_may_replace_the_input(cli, churn):
    old = write("out.csv", "precious")
    old.chmod(0o600)
    cli(
        "predict churn",
        write("bad.csv", "\n".join([HEADER, *LINES * 300, "short,row"])),
        "-o out.csv",
        status=1,
    )
    assert (old.read_text(), list(Path().glob(".*tmp"))) == ("precious", [])
    write("out.csv", CHURN.read_text())
    cli("predict churn out.csv -o out.csv")
    assert (old.read_text(), old.stat().st_mode & 0o777) == (cli("predict churn", CHURN).out, 0o600)
    assert "--prefix" in cli("predict churn out.csv", status=1).err
    assert "new_prediction" in cli("predict churn out.csv --prefix new_").rows[0]


def test_every_format_holds_the_same_results(cli, churn):
    expected = pl.read_csv(
        cli("predict churn", CHURN, "--keep id --proba --with-model").out.encode()
    )
    readers = {
        "tsv": lambda p: pl.read_csv(p, separator="\t"),
        "jsonl": pl.read_ndjson,
        "parquet": pl.read_parquet,
    }
    readers["csv.gz"] = lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))
    for ending, load in readers.items():
        cli("predict churn", CHURN, f"--keep id --proba --with-model -o out.{ending}")
        assert load(Path(f"out.{ending}")).equals(expected)
    assert set(expected["model"]) == {"churn@1"}


def test_a_threshold_applies_to_the_positive_class(cli, churn):
    for row in cli("predict churn", CHURN, "--proba --threshold 0.2").rows:
        assert (row["prediction"] == "yes") == (float(row["prob_yes"]) >= 0.2)


@pytest.mark.parametrize("kind", ["forest", "tree"])
def test_intervals_cover_fresh_rows_and_follow_the_noise(kind):
    rng = np.random.default_rng(0)
    x = rng.random((24_000, 5))
    y = 5 * x[:, 0] + rng.normal(size=len(x)) * (0.2 + 2 * x[:, 1])
    rows, x, y = selection(x[:4000], y[:4000]), x[4000:], y[4000:]
    model = (forest(rows, trees=100) if kind == "forest" else fit_tree(rows, WORKERS))[0]
    predictions = model.predict(x, WORKERS).scores[:, 0]
    lower, upper = model.intervals.quantiles(x, predictions, [0.05, 0.95], WORKERS)
    assert 0.88 <= ((lower <= y) & (y <= upper)).mean() <= 0.92
    widths = upper - lower
    assert widths[x[:, 1] > 0.8].mean() > 2 * widths[x[:, 1] < 0.2].mean()


def test_fit_points_out_what_flatters_a_model(cli):
    for path, target in ((AIR, "Ozone"), (IRIS, "Species"), (CHURN, "churned")):
        assert "warning" not in cli("fit", path, f"--target {target} --dry-run").err

    def warnings(extra=lambda i, churned: "", lines=LINES):
        rows = [f"{line},{extra(i, line.endswith('yes'))}" for i, line in enumerate(lines)]
        return cli(
            "fit",
            write("data.csv", "\n".join([HEADER + ",extra", *rows])),
            "--target churned --ignore id --dry-run",
        ).err

    assert "'extra' nearly gives the target away." in warnings(
        lambda i, churned: i + 1000 * churned
    )
    assert "by being missing" in warnings(lambda i, churned: i if churned else "")
    assert "warning:" not in warnings(lambda i, churned: f"shop{i // 2}")
    rows = mixed(0, 200)
    rows.data.values[:, 0] = np.exp(rows.data.targets)
    assert "'x0' nearly" in cli("fit", write_rows("data.csv", rows), "--target y --dry-run").err
    assert not Path("store").exists()
