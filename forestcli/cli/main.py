"""Builds the commands, and turns errors into exit codes."""

import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Annotated, Any

import typer

from forestcli.cli.help import command_with_headings
from forestcli.cli.streams import ReaderLeft, outlive_reader
from forestcli.cli.values import QuickGroup
from forestcli.errors import ForestError
from forestcli.files import one_run, own_descriptor
from forestcli.version import __version__

COMMANDS = {
    "fit": "Fit a forest, boosted trees or a tree, and store it.",
    "show": "Print a model's report, a tree, or a rule list.",
    "summary": "Print a model's settings and details.",
    "printcp": "List a model's error at each size, to guide pruning.",
    "prune": "Store a smaller copy of a model.",
    "importance": "Rank the features by how much the model relies on them.",
    "pdp": "Plot how predictions depend on features.",
    "interact": "Find the features that act together.",
    "explain": "Say why each row got its prediction.",
    "rules": "Boil a model down to a short if-then list.",
    "predict": "Score the rows of a file or a pipe.",
    "evaluate": "Measure a model, or compare two, on known outcomes.",
    "report": "Write one HTML page about a model.",
    "import": "Store a scikit-learn, XGBoost or LightGBM model.",
    "export": "Write a model as SQL, JSON or DOT.",
    "models": "List, tag and delete stored models.",
}
INTERRUPTED = 130
_HELP = ["-h", "--help"]
_OUTPUT_PARAMETERS = ("out", "image", "drift_report")


def _files_guarded(command: str, given: dict[str, Any]) -> AbstractContextManager[None]:
    """Tell the writer of files what this command line reads and writes."""
    source = given.get("data")
    if source == "-" or (source is None and command == "predict"):
        source = 0
    named = [given.get(parameter) for parameter in _OUTPUT_PARAMETERS]
    outputs = [path for path in named if path and path != "-" and own_descriptor(path) != 1]
    if outputs:
        outlive_reader()
    # Scores carry their input's columns along, so they alone may take its place.
    return one_run(source, outputs, in_place=given.get("out") if command == "predict" else None)


def _add_command(
    app: typer.Typer, command_name: str, command: Callable[..., None], summary: str | None = None
) -> None:
    """Give typer the options of each group that the command takes, and the command the groups."""
    from forestcli.cli.options import Group

    groups: dict[str, Group] = {}
    parameters = []
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        marks = [
            mark
            for mark in getattr(parameter.annotation, "__metadata__", ())
            if isinstance(mark, Group)
        ]
        if marks:
            groups[name] = marks[0]
        else:
            parameters.append(parameter)
    members = {name: inspect.signature(group.build).parameters for name, group in groups.items()}
    parameters += [member for group in members.values() for member in group.values()]
    parameters.sort(key=lambda parameter: parameter.default is not parameter.empty)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        with _files_guarded(command_name, given):
            built = {
                name: group.build(**{member: given.pop(member) for member in members[name]})
                for name, group in groups.items()
            }
            try:
                command(**given, **built)
                sys.stdout.flush()
            finally:
                built["session"].listener.stop_progress()  # a live bar hides the terminal's cursor

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    headings = {member: groups[name].heading for name in groups for member in members[name]}
    app.command(command_name, short_help=summary, cls=command_with_headings(headings))(run)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"forestcli {__version__}", flush=True)
        raise typer.Exit


def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Fit, explain and run random forests, boosted trees and decision trees on CSV or Parquet data.

    Start with: forestcli fit data.csv --target COLUMN
    """


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """Only the command in use is built. Without one, each needs just a line in --help."""
    settings: dict[str, Any] = {
        "cls": QuickGroup,
        "rich_markup_mode": None,
        "no_args_is_help": True,
        "pretty_exceptions_enable": False,
    }
    app = typer.Typer(**settings, context_settings={"help_option_names": _HELP})
    app.callback()(_top)
    completing = "_FORESTCLI_COMPLETE" in os.environ
    in_use = [name for name in COMMANDS if completing or name in arguments[:1]]
    if not in_use:
        for name, summary in COMMANDS.items():
            app.command(name, short_help=summary)(lambda: None)
    for name in in_use:
        summary = COMMANDS[name]
        module = importlib.import_module(
            f"forestcli.cli.{name}_" if name == "import" else f"forestcli.cli.{name}"
        )
        if name == "models":
            group = typer.Typer(**settings, help=summary)
            for action, command in module.ACTIONS.items():
                _add_command(group, action, command)
            app.add_typer(group, name=name)
        else:
            _add_command(app, name, module.run, summary)
    return app


def run(arguments: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    arguments = list(arguments)
    action = arguments[1] if len(arguments) > 1 else "-"
    if arguments[:1] == ["models"] and action.startswith("-") and action not in _HELP:
        arguments.insert(1, "list")
    try:
        build_app(arguments)(arguments, prog_name="forestcli")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    except ReaderLeft:
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except ForestError as error:
        return _fail(error.message, error.exit_status)
    except MemoryError:
        return _fail("Out of memory. Use fewer rows, trees or --jobs.", 1)
    except OSError as error:
        return _fail(f"{error}. Check the free space and the permissions.", 1)
    return 0


def _fail(message: str, status: int) -> int:
    from forestcli.cli.messages import Messages

    Messages().error(message)
    return status
