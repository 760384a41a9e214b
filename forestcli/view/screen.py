"""What a text stream can show, and safe ways to put users' text on it."""

import os
import re
import shutil
from dataclasses import dataclass
from functools import cache
from typing import BinaryIO, TextIO

# Control characters, and the marks that reorder text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_STYLE_CODE = re.compile("\x1b\\[[0-9;]*m")
_LOOKALIKES = {
    "-": "─",
    "|": "│▏▕╵",
    "+": "┌┐└┘╭╮╰╯├┤┬┴┼",
    "#": "▇▀■",
    "o": "●•",
    "^": "▲",
    "*": "◆",
    "v": "▼",
    "O": "○",
    "A": "△",
    "=": "□",
    "X": "◇",
    "V": "▽",
    ".": "·",
    ":": "░",
    "%": "▒",
    "~": "…",
    "2": "²",
}
_TO_ASCII = {ord(symbol): plain for plain, symbols in _LOOKALIKES.items() for symbol in symbols}


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: repr(found[0])[1:-1], text)


def width_of(text: str) -> int:
    """In terminal cells, leaving out colour codes."""
    text = _STYLE_CODE.sub("", text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def padded(text: str, width: int, align: str = "<") -> str:
    spare = max(width - width_of(text), 0)
    before = {">": spare, "^": spare // 2}.get(align, 0)
    return " " * before + text + " " * (spare - before)


def shortened(text: str, width: int) -> str:
    """Printable, and cut in the middle, because long names often differ only at the end."""
    text = printable(text)
    kept = min(len(text), width)
    result = text
    while width_of(result) > width and kept > 1:
        kept -= 1
        result = text[: kept - kept // 3] + "…" + text[len(text) - kept // 3 :]
    return result


@cache
def _codes(style: str, true_colour: bool) -> tuple[str, str]:
    from rich.color import ColorSystem
    from rich.style import Style

    system = ColorSystem.TRUECOLOR if true_colour else ColorSystem.EIGHT_BIT
    start, _, end = Style.parse(style).render(" ", color_system=system).partition(" ")
    return start, end


@dataclass(frozen=True)
class Screen:
    width: int = 80
    is_terminal: bool = False
    colour: bool = False
    true_colour: bool = False
    unicode: bool = True

    @classmethod
    def of(cls, stream: TextIO) -> "Screen":
        is_terminal = stream.isatty()
        return cls(
            width=max(shutil.get_terminal_size().columns, 40),
            is_terminal=is_terminal,
            colour=is_terminal
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb",
            true_colour=os.environ.get("COLORTERM") in ("truecolor", "24bit"),
            unicode=(stream.encoding or "").lower().replace("-", "") == "utf8",
        )

    def paint(self, text: str, style: str) -> str:
        if not (self.colour and style and text):
            return text
        start, end = _codes(style, self.true_colour)
        return start + text + end

    def finish(self, line: str) -> str:
        return line if self.unicode else line.translate(_TO_ASCII)


class TerminalGuard:
    """Stands in for a terminal that data is written to, so that no cell can act as a command."""

    def __init__(self, terminal: BinaryIO) -> None:
        self._terminal, self.flush = terminal, terminal.flush

    def write(self, data: bytes | memoryview) -> None:
        parts = re.split("([\n\t])", bytes(data).decode(errors="replace"))
        parts[::2] = map(printable, parts[::2])
        self._terminal.write("".join(parts).encode())
