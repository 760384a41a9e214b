"""Lays out --help as plain text, with the options under headings."""

from collections.abc import Mapping
from typing import Any

from forestcli.cli.values import QuickCommand


def command_with_headings(headings: Mapping[str, str]) -> type[QuickCommand]:
    """headings maps a parameter's name to its heading. The rest come first, under Options."""

    class Command(QuickCommand):
        def collect_usage_pieces(self, ctx: Any) -> list[str]:
            arguments = [p for p in self.params if p.param_type_name == "argument"]
            return ["[OPTIONS]", *(str(argument.metavar) for argument in arguments)]

        def format_options(self, ctx: Any, formatter: Any) -> None:
            sections: dict[str, list[tuple[str, str]]] = {
                heading: [] for heading in ["Arguments", "Options", *headings.values()]
            }
            for parameter in self.get_params(ctx):
                if not (record := parameter.get_help_record(ctx)):
                    continue
                if parameter.param_type_name == "argument":
                    sections["Arguments"].append((str(parameter.metavar), record[1]))
                else:
                    sections[headings.get(str(parameter.name), "Options")].append(record)
            for heading, records in sections.items():
                if records:
                    with formatter.section(heading):
                        formatter.write_dl(records)

    return Command
