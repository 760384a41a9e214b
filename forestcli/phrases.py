"""Pieces of messages."""

import json
from collections.abc import Collection, Iterable


def listed(names: Iterable[str], most: int = 8) -> str:
    every = [quoted(name) for name in names]
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + rest


def quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def nearest(name: str, known: Iterable[str]) -> str | None:
    import difflib

    folded = {choice.casefold(): choice for choice in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence that offers the nearest name, or else lists the choices."""
    similar = nearest(name, known)
    return f"Did you mean {quoted(similar)}?" if similar else f"Choose from {listed(known)}."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def no_formula(name: str) -> str:
    """A name that begins a cell of ours, in quotes if a spreadsheet would calculate the cell."""
    return json.dumps(name, ensure_ascii=False) if name.startswith(tuple("=+-@＝＋－＠")) else name
