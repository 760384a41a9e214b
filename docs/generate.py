"""Generates the parts of the manual that come from the program. Run it to rewrite them."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from typer.testing import CliRunner

from forestcli.cli.main import COMMANDS, build_app
from forestcli.cli.models import ACTIONS

ROOT = Path(__file__).parent.parent
TRANSCRIPTS = ["README.md", "docs/walkthrough.md"]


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


def with_fresh_output(text):
    """Run each command in the console blocks, in a new folder, and put its output beneath it."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sample_data").symlink_to(ROOT / "sample_data")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {
            **os.environ,
            "PATH": path,
            "COLUMNS": "80",
            "FORESTCLI_STORE": ".forestcli",
            "PYTHONUTF8": "1",
        }

        def transcript(line):
            ran = subprocess.run(
                ["bash", "-o", "pipefail", "-c", line[2:]],
                cwd=folder,
                env=environment,
                capture_output=True,
            )
            assert ran.returncode == 0, (line, ran.stderr)
            return "".join(
                part.rstrip() + "\n" for part in [line, *ran.stdout.decode().splitlines()]
            )

        def block(found):
            commands = [line for line in found[1].splitlines() if line.startswith("$ ")]
            return "```console\n" + "\n".join(map(transcript, commands)) + "```"

        return re.sub(r"```console\n(.*?)```", block, text, flags=re.DOTALL)


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(command_reference())
    for name in TRANSCRIPTS:
        (ROOT / name).write_text(with_fresh_output((ROOT / name).read_text()))
