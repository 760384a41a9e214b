"""What a reader should know of a model's trees before trusting their figures."""

from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.model.predictor import TreeModel
from forestcli.model.task import Classification
from forestcli.phrases import counted


def _why_only_root(model: Model, predictor: TreeModel) -> str:
    if predictor.pruned_at is not None:
        return (
            f"Pruning at cp {predictor.pruned_at:.4g} left no split, so every row gets the "
            "same prediction. See `forestcli printcp` on the source, then try --rule min, a "
            "smaller --cp, or --splits."
        )
    if not isinstance(predictor, Cart):
        return (
            "No split was possible: the features are constant, or the size limits are too high. "
            "Lower them."
        )
    settings, rows, best = predictor.settings, model.origin.rows, predictor.complexity[0]
    start, limit = "The tree is only a root, because", f"--cp {settings.cp:g}"
    if rows < max(settings.min_split, 2 * settings.min_bucket):
        return (
            f"{start} {rows} rows are too few for --min-split {settings.min_split} and "
            f"--min-bucket {settings.min_bucket}. Lower them."
        )
    if 0 < best < settings.cp * (1 - 1e-9):
        return f"{start} the best split is worth {best:.4g}, less than {limit}. Lower --cp."
    remedy = "Lower --cp or --min-bucket."
    if isinstance(model.task, Classification):
        remedy += " With a rare class, try --priors or --loss."
    return f"{start} no split that was found lowers the error by more than {limit}. {remedy}"


def tree_caveats(model: Model) -> list[str]:
    if not isinstance(model.predictor, TreeModel):
        return []
    trees = model.trees
    if len(trees.nodes) == len(trees):
        return [_why_only_root(model, model.predictor)]
    if trees.has_surrogates and (stayed := trees.counts[0] - trees.counts[~trees.is_split].sum()):
        return [
            f"{counted(stayed, 'row')} stopped at inner nodes. "
            "As in rpart, rel error leaves them out, so it is too hopeful."
        ]
    return []
