"""What a short command leaves unimported, and that the short cuts change no value."""

import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal

import pytest
import typer
from typer.core import TyperCommand
from typer.testing import CliRunner

import forestcli
from forestcli.cli.values import QuickCommand

AIR = Path(__file__).parents[2] / "sample_data/airquality.csv"


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["show", "m", "--tree", "3", "--format", "text"], {"polars"}),
        (["predict", "m", str(AIR), "--interval", "0.5", "--keep", "Day"], {"joblib"}),
        (["fit", str(AIR), "--target", "Wind", "--trees", "5"], set()),
    ],
)
def test_short_commands_skip_slow_imports(tmp_path, arguments, unused):
    forestcli.fit(AIR, "Ozone", trees=20).save("m", store=tmp_path)
    script = (
        "import sys; from forestcli.cli.main import run; "
        "assert run(sys.argv[1:]) == 0; print(*sys.modules)"
    )
    command = [sys.executable, "-c", script, *arguments, "--store", str(tmp_path)]
    imported = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "numpy" in imported
    assert not imported & {"pydantic", "sklearn", *unused}


def echo(
    whole: int = 3,
    share: float | None = None,
    text: str = "",
    names: list[str] | None = None,
    choice: Literal["csv", "7"] | None = None,
    folder: Annotated[Path, typer.Option(readable=False)] = Path("."),
) -> None:
    print(ascii(locals()))


@pytest.mark.parametrize("option", ["whole", "share", "text", "names", "choice", "folder"])
def test_values_are_those_that_typer_gives(option):
    quick, usual = typer.Typer(), typer.Typer()
    quick.command(cls=QuickCommand)(echo)
    usual.command(cls=TyperCommand)(echo)
    for value in ("7", "007", "-1", "0.10", "1e3", "1.0", "\u0663", " a ", "", "csv", "CSV", "a\n"):
        ours, theirs = (CliRunner().invoke(app, [f"--{option}={value}"]) for app in (quick, usual))
        assert (ours.exit_code, ours.output) == (theirs.exit_code, theirs.output)
