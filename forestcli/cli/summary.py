from forestcli.cli.options import Common, ModelName, Printing, load


def run(model: ModelName, output: Printing, session: Common) -> None:
    """Print a forest's settings, columns and tree sizes, or rpart's summary of a tree.

    Example: forestcli summary ozone
    """
    output.emit(load(model, session).summary(), session)
