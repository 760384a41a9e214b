from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, ModelName, Printing
from forestcli.library.models import Models


def list_models(
    output: Printing,
    session: Common,
    name: Annotated[
        str | None, Argument(metavar="[NAME]", help="Only this model's versions.")
    ] = None,
) -> None:
    """List the stored models.

    Example: forestcli models list
    """
    output.emit(Models(session).list(name), session)


def tag(
    model: ModelName,
    label: Annotated[str, Argument(metavar="TAG", help="Such as prod.")],
    session: Common,
    delete: Annotated[bool, Option("--delete", help="Remove the tag instead.")] = False,
) -> None:
    """Point a tag at a version. Later fits leave it where it is.

    Example: forestcli models tag ozone prod
    """
    Models(session).tag(model, label, delete=delete)


def remove(
    model: Annotated[
        str, Argument(metavar="MODEL", help="name@3 for one version, or a name for all.")
    ],
    session: Common,
    force: Annotated[bool, Option("--force", help="Delete tagged versions too.")] = False,
) -> None:
    """Delete a version, or all versions of a name.

    Example: forestcli models rm ozone@1
    """
    Models(session).rm(model, force=force)


def collect_garbage(
    session: Common,
    keep: Annotated[int, Option(metavar="N", help="Newest versions of each name to keep.")] = 1,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list the versions that would be deleted.")
    ] = False,
) -> None:
    """Delete old versions. Tagged ones always stay.

    Example: forestcli models gc --keep 3
    """
    labels = Models(session).gc(keep=keep, dry_run=dry_run)
    if dry_run:
        print("".join(f"Would delete {label}\n" for label in labels), end="", flush=True)


ACTIONS = {"list": list_models, "tag": tag, "rm": remove, "gc": collect_garbage}
