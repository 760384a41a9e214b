"""The names of models, tags and the store's files."""

import re
from pathlib import Path

from forestcli.errors import UsageError
from forestcli.phrases import quoted

NAME = re.compile(r"\w[\w.+-]{0,99}")
MODEL_SUFFIX, REMOVED_SUFFIX, TAG_SUFFIX = ".joblib", ".removed", ".tag"


def check_name(name: str, what: str = "name") -> None:
    if (
        not NAME.fullmatch(name)
        or name.endswith(MODEL_SUFFIX)
        or (what == "tag" and name.isdigit())
    ):
        raise UsageError(
            f"{quoted(name)} cannot be a {what}. "
            "Use up to 100 letters, digits and . _ + -, starting with a letter."
        )


def name_from_path(path: str) -> str:
    stem = re.sub(
        r"(\.(csv|tsv|txt|parquet|joblib|pkl|pickle|gz|zst|bz2|xz))+$",
        "",
        Path(path).name,
        flags=re.IGNORECASE,
    )
    is_pipe = path == "-" or path.startswith(("/dev/", "/proc/"))
    return "model" if is_pipe else re.sub(r"[^\w.+-]+", "-", stem).strip(".+-")[:80] or "model"
