"""Make a model smaller. Each kind that can be pruned has a Pruner."""

from forestcli.learn.prune.base import Pruner
from forestcli.learn.prune.boosted import BoostedPruner
from forestcli.learn.prune.cart import CartPruner
from forestcli.learn.prune.forest import ForestPruner
from forestcli.model.boosted import Boosted
from forestcli.model.cart import Cart
from forestcli.model.model import Model
from forestcli.threads import Workers


def pruner_for(model: Model, workers: Workers) -> Pruner:
    if isinstance(model.predictor, Cart):
        return CartPruner(model, model.predictor, workers)
    if isinstance(model.predictor, Boosted):
        return BoostedPruner(model, model.predictor, workers)
    return ForestPruner(model, workers)
