from typing import Annotated

from typer import Argument, Option

from forestcli.cli.options import Common, ModelName, Printing
from forestcli.cli.session import Session


def _warn_of_unreadable(session: Session) -> None:
    for folder in session.store.unreadable():
        session.talk.warn(f"{folder} was left out: you have no permission to read it.")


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
    from forestcli.view.pages.store import store_page

    if name is None:
        _warn_of_unreadable(session)
    output.emit(store_page(session.store, name), session.talk)


def tag(
    model: ModelName,
    label: Annotated[str, Argument(metavar="TAG", help="Such as prod.")],
    session: Common,
    delete: Annotated[bool, Option("--delete", help="Remove the tag instead.")] = False,
) -> None:
    """Point a tag at a version. Later fits leave it where it is.

    Example: forestcli models tag ozone prod
    """
    if delete:
        session.store.untag(model, label)
        session.talk.note(f"Removed the tag {label}")
    else:
        version = session.store.tag(model, label)
        session.talk.note(f"{version.name}@{label} is now {version.label}")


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
    for version in session.store.remove(model, force):
        session.talk.note(f"Deleted {version.label}")


def collect_garbage(
    session: Common,
    keep: Annotated[
        int, Option(min=1, metavar="N", help="Newest versions of each name to keep.")
    ] = 1,
) -> None:
    """Delete old versions. Tagged ones always stay.

    Example: forestcli models gc --keep 3
    """
    _warn_of_unreadable(session)
    for version in session.store.collect_garbage(keep):
        session.talk.note(f"Deleted {version.label}")


ACTIONS = {"list": list_models, "tag": tag, "rm": remove, "gc": collect_garbage}
