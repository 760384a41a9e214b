from forestcli.cli.options import Common, ModelName, Printing


def run(model: ModelName, output: Printing, session: Common) -> None:
    """Print a forest's settings, columns and tree sizes, or rpart's summary of a tree.

    Example: forestcli summary ozone
    """
    from forestcli.view.pages.cart_summary import cart_summary_page
    from forestcli.view.pages.forest_summary import forest_summary_page

    stored = session.store.load(model)
    page = (
        cart_summary_page(stored.model)
        if stored.model.cart
        else forest_summary_page(stored.model, stored.version.label)
    )
    output.emit(page, session.talk)
