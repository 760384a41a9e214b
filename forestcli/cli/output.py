"""Send a result where the user asked."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from forestcli.library.result import Result, check_image
from forestcli.library.session import Session

if TYPE_CHECKING:
    from forestcli.view.page import Block


@dataclass(frozen=True)
class Output:
    form: str
    image: Path | None = None

    def __post_init__(self) -> None:
        if self.image:
            check_image(self.image)

    def emit(self, result: Result, session: Session) -> None:
        session.listener.stop_progress()
        self.save_image(result, session)
        if self.form == "text":
            print_blocks(result.blocks)
        else:
            from forestcli.view.destination import write_text

            write_text("-", [result.to_csv() if self.form == "csv" else result.to_json()])

    def save_image(self, result: Result, session: Session) -> None:
        if self.image:
            result.save_image(self.image)
            session.listener.note(f"Saved {self.image}")


def print_blocks(blocks: "list[Block]") -> None:
    from forestcli.view.screen import Screen
    from forestcli.view.terminal import draw_blocks

    sys.stdout.writelines(draw_blocks(blocks, Screen.of(sys.stdout)))
    sys.stdout.flush()
