"""Generates the parts of the manual that come from the program.

Run it to rewrite them: on every page, or on the pages that you name.
"""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from typer.testing import CliRunner

from forestcli.cli.main import COMMANDS, build_app, run
from forestcli.cli.models import ACTIONS

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONSOLE = re.compile(r"```console\n(.*?)```", re.DOTALL)
_OWN_COMMAND = re.compile(r"forestcli (.*?)( [|>].*)?")


def command_reference():
    parts = ["# Commands\n\nThis page is generated from `--help` by `make docs`.\n"]
    for name in ["", *COMMANDS]:
        for words in [[name, action] for action in ACTIONS] if name == "models" else [name.split()]:
            text = (
                CliRunner()
                .invoke(
                    build_app(words), [*words, "--help"], prog_name="forestcli", terminal_width=100
                )
                .stdout
            )
            parts.append(f"## {' '.join(words) or 'forestcli'}\n\n```text\n{text}```\n")
    return "\n".join(parts)


def _text_stream(buffer):
    return io.TextIOWrapper(buffer, "utf-8", write_through=True)


def _output_of(line):
    """What a terminal shows. forestcli runs in this process, so that it starts only once."""
    shown, piped, script = io.BytesIO(), io.BytesIO(), line
    if own := _OWN_COMMAND.fullmatch(line):
        out, err = _text_stream(piped if own[2] else shown), _text_stream(shown)
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = run(shlex.split(own[1]))
        script = f"(cat; exit {status}){own[2] or ''}"  # the shell does the rest of the line
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", script],
        input=piped.getvalue(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    text = (shown.getvalue() + ran.stdout).decode()
    assert ran.returncode == 0, (line, text)
    return text


def _transcript(line):
    return "".join(part.rstrip() + "\n" for part in [line, *_output_of(line[2:]).splitlines()])


def _block(found):
    commands = [line for line in found[1].splitlines() if line.startswith("$ ")]
    return "```console\n" + "\n".join(map(_transcript, commands)) + "```"


def with_fresh_output(text, folder):
    """Run a page's console blocks in an empty folder, and put each command's output beneath it."""
    Path(folder, "sample_data").symlink_to(ROOT / "sample_data")
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "80",
        "FORESTCLI_STORE": ".forestcli",
        "PYTHONUTF8": "1",
    }
    with contextlib.chdir(folder), mock.patch.dict(os.environ, settings):
        return CONSOLE.sub(_block, text)


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        if page.name == "commands.md":
            page.write_text(command_reference())
            continue
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(with_fresh_output(page.read_text(), folder))
