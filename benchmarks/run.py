"""Print the benchmark's tables as Markdown."""

import argparse
import os
import sys
import time
import traceback

from boosting import boosting, member
from counts import counts
from decisions import decisions
from dropping import dropping
from explainers import bridges, commands, peers
from forests import forests
from held_out import held_out
from imports import imports
from junk import junk
from large import large
from later_rows import later_rows
from lists import lists
from measure import cap_memory
from rare import rare
from rule_lists import rule_lists
from scaling import scaling
from serving import serving
from shapes import shapes

SECTIONS = {
    section.__name__: section
    for section in (
        forests,
        boosting,
        member,
        counts,
        held_out,
        later_rows,
        junk,
        decisions,
        dropping,
        large,
        lists,
        peers,
        rare,
        rule_lists,
        scaling,
        serving,
        commands,
        shapes,
        bridges,
        imports,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", required=True, help="holds peers/, and takes the data")
    parser.add_argument("only", nargs="*", help=f"some of {', '.join(SECTIONS)}; and of the tables")
    arguments = parser.parse_args()
    os.chdir(arguments.folder)
    os.environ["FORESTCLI_STORE"] = "store"
    cap_memory()
    failed = []
    for name in [name for name in SECTIONS if name in arguments.only] or SECTIONS:
        start = time.perf_counter()
        try:
            SECTIONS[name]([word for word in arguments.only if word not in SECTIONS])
        except Exception:  # the other sections are still worth having
            traceback.print_exc()
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}.")
