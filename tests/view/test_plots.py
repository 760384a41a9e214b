"""Every plot, at two widths, with awkward names, in colour and as an image."""

import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import CHURN, COMMAND, friedman, selection, write, write_rows

from forestcli.view.screen import width_of
from forestcli.view.ticks import row_ticks

LONG = "a_very_long_name_for_a_column_that_goes_on_and_on_[usd]_$x$_料金"
PLOTS = [
    "show m --plot",
    "show m --tree 1 --diagram --depth 2",
    "printcp m --plot",
    "importance m",
    "pdp m",
    f"pdp m {LONG} --ice --center",
    "pdp m signed_up --smooth --observed",
    "pdp m region",
    "pdp m region --ice",
    f"pdp m signed_up {LONG} --pair --hull --observed",
    "pdp m region support_calls --pair",
    "interact m --pairs",
    "explain m data.csv --row 3",
    "evaluate m --plot",
]


@pytest.fixture
def data():
    return write(
        "data.csv",
        CHURN.read_text().replace("logins", LONG).replace("north", "no\x1b[31mrth\u202e"),
    )


@pytest.mark.parametrize("target", ["churned", "plan", "monthly_fee"])
def test_plots_fit_the_screen_and_keep_text_harmless(cli, monkeypatch, data, target):
    cli("fit", data, f"--target {target} --name m --trees 15 --holdout 0.2")
    for width in (80, 160):
        monkeypatch.setenv("COLUMNS", str(width))
        for command in PLOTS:
            text = cli(command).out
            # A list to paste into a shell must stay on one line.
            drawn = [line for line in text.splitlines() if not line.startswith("--ignore ")]
            assert max(map(width_of, drawn)) <= width, command
            assert "┬" in text or "├" in text, command
            assert not re.search("[\x1b\u202e]", text), command


def test_every_plot_can_be_an_image(cli, data):
    cli("fit", data, "--target churned --name m --trees 15 --holdout 0.2")
    for command in PLOTS:
        cli(command, "--image plot.svg")
        assert Path("plot.svg").read_text().count("<text") > 5, command
    cli("pdp m signed_up monthly_fee --pair --surface --image plot.png")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def on_a_terminal(arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", "NO_COLOR": "", **environment}
    with subprocess.Popen(
        [COMMAND, *arguments.split()], stdout=theirs, stderr=theirs, env=environment
    ):
        os.close(theirs)
        text = b""
        try:
            while piece := os.read(ours, 65536):
                text += piece
        except OSError:  # how Linux reports the end
            pass
    os.close(ours)
    return text.decode()


def test_colour_adds_nothing_but_colour(cli):
    cli("fit", CHURN, "--target churned --model tree")
    coloured, plain = (on_a_terminal("show churn", NO_COLOR=value) for value in ("", "1"))
    assert "\x1b[" in coloured
    assert (
        re.sub("\x1b\\[[0-9;]*m", "", coloured)
        == plain
        == cli("show churn").out.replace("\n", "\r\n")
    )


@pytest.mark.parametrize("command", ["predict m data.csv", "pdp m region --format csv"])
def test_data_written_to_a_terminal_cannot_command_it(cli, data, command):
    cli("fit", data, "--target churned --name m --trees 5")
    assert "no\x1b[31mrth" in cli(command).out
    assert "no\\x1b[31mrth" in on_a_terminal(command, NO_COLOR="1")


def test_sql_spells_out_control_characters(cli, data):
    cli("fit", data, "--target churned --name m --trees 5")
    query = cli("export m --to sql").out
    assert "'no' || char(27) || '[31mrth" in query
    assert "\x1b" not in query


def test_a_large_job_samples_and_says_so(cli, monkeypatch):
    monkeypatch.setattr("forestcli.explain.sampling._STEPS_ALWAYS_ALLOWED", 0)
    cli("fit", write_rows("data.csv", selection(*friedman(3000, 0))), "--target y --trees 5")
    assert "a sample of" in cli("interact data --pairs").err
    assert cli("interact data --sample all --format json").json["rows_used"] == 3000


@pytest.mark.parametrize("seed", range(30))
def test_ticks_are_round_and_the_range_fills_the_height(seed):
    rng = np.random.default_rng(seed)
    low, high = np.sort(rng.normal(size=2)) * 10.0 ** rng.integers(-9, 12)
    unit, labels = row_ticks(low, high, 8)
    positions = [row * unit for row in labels]
    assert 6 <= round(high / unit) - round(low / unit) <= 8
    assert low - unit / 2 <= positions[0] < positions[-1] <= high + unit / 2
    assert len(set(labels.values())) == len(labels)
    assert f"{positions[1] - positions[0]:.3e}"[:5] in ("1.000", "2.000", "5.000")
