"""Print the requirements in pyproject.toml, one a line, for pip."""

import argparse
import tomllib
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("groups", nargs="+", choices=["build", "run"])
parser.add_argument("--lowest", action="store_true", help="pin each to its lower bound")
arguments = parser.parse_args()

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
groups = {"build": project["build-system"]["requires"], "run": project["project"]["dependencies"]}
for group in arguments.groups:
    for requirement in groups[group]:
        print(requirement.replace(">=", "==", 1) if arguments.lowest else requirement)
