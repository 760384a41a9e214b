"""What a model file holds, as JSON and named arrays. docs/model-format.md describes it.

The names on the left of RECORDS, and its keys, are the format. Classes and attributes are not:
"key=attribute" keeps a key when its attribute has another name.
"""

from typing import Any

import numpy as np

from forestcli.arrays import Array
from forestcli.data.dataset import Dataset
from forestcli.data.schema import Column, Schema
from forestcli.model.boosted import Boosted, BoostSettings
from forestcli.model.cart import Cart, TreeSettings
from forestcli.model.count_intervals import CountIntervals
from forestcli.model.cp_table import CpTable
from forestcli.model.ensemble import OobReport
from forestcli.model.forest import Forest, ForestSettings
from forestcli.model.imported import ImportedBoosted
from forestcli.model.intervals import Intervals
from forestcli.model.model import Check, Model, Origin, Training
from forestcli.model.predictor import PlainTree
from forestcli.model.profile import Profile
from forestcli.model.rule_list import RuleList
from forestcli.model.task import Classification, Counts, LogRegression, Regression
from forestcli.model.trees import SurrogateTree, Trees
from forestcli.model.widening import Widening

FORMAT = 2
_NODES = "nodes pool counts weights starts pool_starts flags classes=n_classes"
_BOOSTED = "nodes=trees settings oob offset link pruned_at tuning tuned tuned_forward"
# A key that a file lacks takes its attribute's default.
RECORDS: dict[str, tuple[type, str]] = {
    "model": (Model, "columns=schema task predictor origin profile intervals"),
    "columns": (
        Schema,
        "features target file_columns na decimal date_format weights sep group time time_is_given "
        "exposure has_full_header",
    ),
    "column": (
        Column,
        "name kind levels unit date_order clock is_flag source part offsets variants",
    ),
    "regression": (Regression, "target"),
    "log regression": (LogRegression, "target"),
    "counts": (Counts, "target rate exposure"),
    "count intervals": (CountIntervals, "dispersion widenings"),
    "classification": (
        Classification,
        "target classes shares positive class_weights threshold costs",
    ),
    "origin": (
        Origin,
        "rows dropped_rows holdout_rows baseline_loss left_out warnings checks tried tried_forward",
    ),
    "check": (Check, "held_out column rows figures start"),
    "profile": (
        Profile,
        "edges bins extremes levels=n_levels level_counts design_effects half_steps file_gaps",
    ),
    "intervals": (Intervals, "noise features floor scores bias lowest logarithmic widenings"),
    "widening": (Widening, "extra feature last horizon known"),
    "nodes": (Trees, _NODES),
    "nodes with surrogates": (
        SurrogateTree,
        _NODES + " values surrogates surrogate_starts fallback",
    ),
    "forest": (Forest, "nodes=trees link settings oob pruned_at tuning tuned tuned_forward"),
    "forest settings": (
        ForestSettings,
        "trees mtry min_node_size min_bucket max_depth sample_fraction replace balance seed engine",
    ),
    "boosted": (Boosted, _BOOSTED),
    "imported boosted": (ImportedBoosted, _BOOSTED + " library"),
    "boost settings": (
        BoostSettings,
        "trees learning_rate max_depth mtry min_bucket sample_fraction members seed l2 cuts "
        "stumps level_l2 noise level_noise level_cost",
    ),
    "oob": (
        OobReport,
        "rows loss curve confusion auc mae baseline_mae log_loss baseline_log_loss figures",
    ),
    "cart": (
        Cart,
        "nodes=trees link settings risks complexity predicted class_counts node_shares splits "
        "split_scores split_starts surrogates=n_surrogates cp_table=table pruned_at",
    ),
    "cart settings": (
        TreeSettings,
        "min_split min_bucket cp max_depth max_compete max_surrogate use_surrogate "
        "surrogate_style criterion priors loss xval seed",
    ),
    "cp table": (CpTable, "cp nsplit rel_error xerror xstd"),
    "plain tree": (PlainTree, "nodes=trees link pruned_at"),
    "rule list": (RuleList, "terms levels values predicted freq err estimated_loss"),
    "training": (Training, "rows=data bags holdout"),
    "rows": (Dataset, "values targets numbers=rows weights folds groups exposures"),
}
_NAMES = {kind: name for name, (kind, _) in RECORDS.items()}
ATTRIBUTES = {
    name: {word.partition("=")[0]: word.rpartition("=")[2] for word in keys.split()}
    for name, (_, keys) in RECORDS.items()
}


def encode(value: Any, arrays: dict[str, Array], path: str) -> Any:
    """value as JSON, with its arrays moved to arrays under their paths."""
    if isinstance(value, np.ndarray):
        arrays[path] = np.ascontiguousarray(value)
        return {"array": path}
    if name := _NAMES.get(type(value)):
        return {"record": name} | {
            key: encode(getattr(value, attribute), arrays, f"{path}.{key}")
            for key, attribute in ATTRIBUTES[name].items()
        }
    if isinstance(value, (list, tuple)) and value and type(value[0]) in _NAMES:
        return [encode(item, arrays, f"{path}.{i}") for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def decode(stored: Any, arrays: dict[str, Array]) -> Any:
    """Lists come back as tuples."""
    if isinstance(stored, list):
        if stored and isinstance(stored[0], dict):
            return tuple(decode(item, arrays) for item in stored)
        return tuple(stored)
    if not isinstance(stored, dict):
        return stored
    if "array" in stored:
        array = np.asarray(arrays[stored["array"]])
        if array.dtype.kind not in "fiu" or not (array.dtype.isnative and array.flags.c_contiguous):
            raise ValueError(f"{stored['array']} is not a plain array")
        return array
    name = stored["record"]
    keys = ATTRIBUTES[name]
    parts = {keys[key]: decode(part, arrays) for key, part in stored.items() if key != "record"}
    return RECORDS[name][0](**parts)
