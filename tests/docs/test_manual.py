import re

import pytest
from generate import ROOT, TRANSCRIPTS, command_reference, with_fresh_output


def words(text):
    return " ".join(text.split())


def test_the_command_reference_is_current():
    assert words((ROOT / "docs/commands.md").read_text()) == words(command_reference()), (
        "run make docs"
    )


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_the_manuals_commands_give_the_output_shown(name):
    text = (ROOT / name).read_text()
    assert with_fresh_output(text) == text, "run make docs"


def test_the_manual_names_only_real_options_and_pages():
    # Dask's
    known = set(re.findall(r"--[a-z-]+", command_reference())) | {"--host", "--no-dashboard"}
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = page.read_text()
        assert set(re.findall(r"(?<![-\w])--[a-z][a-z-]+", text)) <= known, page
        assert all((page.parent / link).exists() for link in re.findall(r"\]\(([^)#]+)", text)), (
            page
        )
