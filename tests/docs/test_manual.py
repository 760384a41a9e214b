import re
import subprocess
import sys
from pathlib import Path

import pytest
from generate import CONSOLE, PAGES, ROOT, command_reference, with_fresh_output


def words(text):
    return " ".join(text.split())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_cron_line(text, folder):
    line = re.search(r"```crontab\n(?:\S+ ){5}(.*)", text)[1].replace("/srv/late", str(folder))
    line = line.replace("/opt/forestcli/bin", str(Path(sys.executable).parent))
    ran = subprocess.run(["/bin/sh", "-c", line], env={}, cwd="/", capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")
    assert len((folder / "calls.csv").read_text().splitlines()) == 21


def test_the_command_reference_is_current():
    assert words((ROOT / "docs/commands.md").read_text()) == words(command_reference()), (
        "run make docs"
    )


def test_help_puts_options_under_headings_and_shows_no_types_or_ranges(cli):
    sections = dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", cli("fit --help").out, re.MULTILINE))
    assert "--target COL" in sections["Options"]
    assert "--holdout F" in sections["Rows"]
    assert "--trees N" in sections["Forest and boosting"]
    assert "--sep CHAR" in sections["Reading the data"]
    assert not re.findall(r"<=|>=|<(?:str|int|float|list|path>)", command_reference())


@pytest.mark.parametrize(
    "page", [page for page in PAGES if CONSOLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_manuals_commands_give_the_output_shown(page, tmp_path):
    text = page.read_text()
    assert with_fresh_output(text, tmp_path) == text, "run make docs"
    if page.name == "raw-table.md":
        check_cron_line(text, tmp_path)


def test_the_manual_names_only_real_options():
    dasks = {"--host", "--no-dashboard"}
    known = set(re.findall(r"--[a-z-]+", command_reference())) | dasks
    for page in PAGES:
        assert set(re.findall(r"(?<![-\w])--[a-z][a-z-]+", page.read_text())) <= known, page


def test_every_link_leads_to_a_page_and_a_heading():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            assert not anchor or anchor in anchors(target), (page, name, anchor)


def test_the_estimators_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/scikit-learn.md").read_text(), re.S
    ):
        exec(code, names)
    assert names["model"].oob_score_ > 0.9
