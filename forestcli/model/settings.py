"""How a model was, or is to be, fitted."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ForestSettings:
    trees: int
    mtry: int
    min_node_size: int
    min_bucket: int = 1
    max_depth: int | None = None
    sample_fraction: float = 1.0
    replace: bool = True
    balance: bool = False
    seed: int = 0
    engine: str = "native"  # or sklearn, or imported

    def bag_size(self, n_rows: int) -> int:
        return max(math.ceil(round(self.sample_fraction * n_rows, 6)), 1)

    @classmethod
    def with_defaults(cls, n_features: int, classify: bool, **given: object) -> "ForestSettings":
        """randomForest's defaults, wherever given has nothing or None."""
        chosen: dict = {name: value for name, value in given.items() if value is not None}
        defaults: dict = {
            "trees": 500,
            "mtry": int(n_features**0.5) if classify else max(1, n_features // 3),
            "min_node_size": 1 if classify else 5,
            "sample_fraction": 1.0 if chosen.get("replace", True) else 0.632,
        }
        return cls(**(defaults | chosen))


@dataclass(frozen=True)
class TreeSettings:
    min_split: int = 20
    min_bucket: int = 7
    cp: float = 0.01
    max_depth: int = 30
    max_compete: int = 4
    max_surrogate: int = 5
    use_surrogate: int = 2
    surrogate_style: int = 0
    criterion: str = "gini"
    priors: list[float] | None = None
    loss: list[list[float]] | None = None
    xval: int = 10
    seed: int = 0

    @classmethod
    def with_defaults(cls, **given: object) -> "TreeSettings":
        """rpart's defaults; either size limit implies the other."""
        chosen: dict = {name: value for name, value in given.items() if value is not None}
        if "min_bucket" in chosen:
            chosen.setdefault("min_split", 3 * chosen["min_bucket"])
        elif "min_split" in chosen:
            chosen["min_bucket"] = max(1, round(chosen["min_split"] / 3))
        return cls(**chosen)
