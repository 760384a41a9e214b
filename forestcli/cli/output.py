"""Send a page where the user asked."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from forestcli.errors import UsageError, require_extra

if TYPE_CHECKING:
    from forestcli.view.page import Page
    from forestcli.view.talk import Talk


@dataclass(frozen=True)
class Output:
    form: str
    image: Path | None = None

    def __post_init__(self) -> None:
        if self.image and self.image.suffix.lower() not in (".png", ".svg"):
            raise UsageError(f"--image {self.image} must end in .png or .svg.")
        if self.image:
            require_extra("plot", "matplotlib", "--image")

    def emit(self, page: Page, talk: Talk) -> None:
        self.draw(page, talk)
        if self.form != "text":
            from forestcli.cli.destination import destination
            from forestcli.view.formats import page_csv, page_json

            with destination(None) as file:  # data is UTF-8 whatever the locale
                file.write((page_csv if self.form == "csv" else page_json)(page).encode())

    def draw(self, page: Page, talk: Talk) -> None:
        """The parts that are for people: warnings, the image, and text."""
        for warning in page.warnings:
            talk.warn(warning)
        if self.image:
            from forestcli.view.image import save_image

            save_image(page.blocks, self.image)
            talk.note(f"Saved {self.image}")
        if self.form == "text":
            from forestcli.view.screen import Screen
            from forestcli.view.terminal import draw_blocks

            sys.stdout.writelines(draw_blocks(page.blocks, Screen.of(sys.stdout)))
            sys.stdout.flush()
