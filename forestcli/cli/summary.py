from forestcli.cli.options import Common, ModelName, Printing, load


def run(model: ModelName, output: Printing, session: Common) -> None:
    """Print a model's settings, columns and size. For one tree, print every split in detail.

    Example: forestcli summary ozone
    """
    output.emit(load(model, session).summary(), session)
