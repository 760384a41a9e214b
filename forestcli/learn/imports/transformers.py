"""What each of scikit-learn's encoders, imputers and scalers does to its inputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from forestcli.arrays import Floats, Ints
from forestcli.learn.imports.foreign import Unsupported
from forestcli.learn.imports.inputs import Blank, Fill, Indicator, Input, Rising, is_gap
from forestcli.learn.imports.pickles import kind_of, path_of
from forestcli.learn.imports.sklearn_state import State, checked_state, fitted_state

_REMEDY = "Save the estimator alone and give --data the transformed columns"


def is_passthrough(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step == "passthrough")


def transformed(step: Any, inputs: list[Input]) -> list[Input]:
    if is_passthrough(step):
        return inputs
    kind = kind_of(step, "sklearn")
    if kind == "Pipeline":
        for _, inner in checked_state(step)["steps"]:
            inputs = transformed(inner, inputs)
        return inputs
    if kind == "FunctionTransformer":
        if (function := checked_state(step)["func"]) is None:
            return inputs
        name = function if isinstance(function, str) else path_of(function)
        raise Unsupported(f"it has a FunctionTransformer that runs {name}", _REMEDY)
    if kind not in _TRANSFORMERS:
        raise Unsupported(f"it has the step {path_of(step)}", _REMEDY)
    state = fitted_state(step)
    if state["n_features_in_"] != len(inputs):
        raise ValueError(f"its {kind} does not fit the step before")
    return _TRANSFORMERS[kind](state, inputs)


def _by_column(state: State, inputs: list[Input]) -> list[Input]:
    if state["transformer_weights"]:
        raise Unsupported("its ColumnTransformer has transformer_weights")
    outputs = []
    for name, step, _ in state["transformers_"]:
        chosen = [inputs[i] for i in state["_transformer_to_input_indices"].get(name, ())]
        if chosen and not (isinstance(step, str) and step == "drop"):
            outputs += transformed(step, chosen)
    return [replace(each, is_sparse=bool(state["sparse_output_"])) for each in outputs]


def _grouped_codes(state: State, feature: int) -> tuple[Ints, bool]:
    """Each level's code, and whether rare ones share the last."""
    codes = np.arange(len(state["categories_"][feature]))
    if state.get("_infrequent_enabled"):
        grouped = state["_default_to_infrequent_mappings"][feature]
        if grouped is not None:
            codes[: len(grouped)] = grouped
            return codes, True
    return codes, False


def _is_code(code: int, codes: Floats) -> Floats:
    return (codes == code).astype(float)


def _one_hot(state: State, inputs: list[Input]) -> list[Input]:
    dropped = state.get("_drop_idx_after_grouping", state["drop_idx_"])
    outputs = []
    for feature, each in enumerate(inputs):
        codes, has_rare = _grouped_codes(state, feature)
        unknown = -1
        if has_rare and state["handle_unknown"] in ("infrequent_if_exist", "warn"):
            unknown = codes.max()
        coded = _encoded(each, state["categories_"][feature].tolist(), codes, unknown)
        coded = replace(coded, is_sparse=bool(state["sparse_output"]))
        outputs += [
            coded.then(Rising(partial(_is_code, code)))
            for code in range(codes.max() + 1)
            if dropped is None or dropped[feature] != code
        ]
    return outputs


def ordinal(state: State, inputs: list[Input]) -> list[Input]:
    unknown = state["unknown_value"] if state["handle_unknown"] == "use_encoded_value" else np.nan
    outputs = []
    for feature, each in enumerate(inputs):
        levels, codes = state["categories_"][feature].tolist(), _grouped_codes(state, feature)[0]
        is_nan = [level != level for level in levels]
        numbers = np.where(is_nan, state["encoded_missing_value"], codes)
        outputs.append(_encoded(each, levels, numbers, unknown))
    return outputs


def _by_target(state: State, inputs: list[Input]) -> list[Input]:
    means = np.ravel(state["target_mean_"])  # one for each of many classes
    return [
        _encoded(each, state["categories_"][i].tolist(), state["encodings_"][i * len(means) + k], m)
        for i, each in enumerate(inputs)
        for k, m in enumerate(means)
    ]


def _encoded(each: Input, levels: list[Any], codes: Any, unknown: float) -> Input:
    if each.levels is None and each.is_rescaled:
        raise Unsupported(f"it encodes {each.source.name!r} after rescaling it", _REMEDY)
    return replace(each.encoded(levels, codes, unknown), is_sparse=False)


def _imputed(state: State, inputs: list[Input]) -> list[Input]:
    if not is_gap(marker := state["missing_values"]):
        inputs = [each.then(Blank(marker, marker)) for each in inputs]
    # A column that had no value in training is dropped, unless it was given one.
    outputs = [
        each.then(Fill(value))
        for each, value in zip(inputs, state["statistics_"].tolist(), strict=True)
        if value == value or state.get("keep_empty_features")
    ]
    if state["add_indicator"]:
        outputs += [inputs[i].then(Indicator()) for i in state["indicator_"].state["features_"]]
    return outputs


def _rescaled(
    formula: Callable[[State, int, Floats], Floats], state: State, inputs: list[Input]
) -> list[Input]:
    return [each.then(Rising(partial(formula, state, i))) for i, each in enumerate(inputs)]


# Each does its arithmetic in scikit-learn's order, so that it rounds alike.
def _standard(state: State, i: int, values: Floats) -> Floats:
    if state["with_mean"]:
        values = values - state["mean_"][i]
    return values / state["scale_"][i] if state["with_std"] else values


def _robust(state: State, i: int, values: Floats) -> Floats:
    if state["with_centering"]:
        values = values - state["center_"][i]
    return values / state["scale_"][i] if state["with_scaling"] else values


def _min_max(state: State, i: int, values: Floats) -> Floats:
    values = values * state["scale_"][i] + state["min_"][i]
    return np.clip(values, *state["feature_range"]) if state["clip"] else values


def _max_abs(state: State, i: int, values: Floats) -> Floats:
    values = values / state["scale_"][i]
    return np.clip(values, -1, 1) if state.get("clip") else values


_TRANSFORMERS: dict[str, Callable[[State, list[Input]], list[Input]]] = {
    "ColumnTransformer": _by_column,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": ordinal,
    "TargetEncoder": _by_target,
    "SimpleImputer": _imputed,
    "StandardScaler": partial(_rescaled, _standard),
    "RobustScaler": partial(_rescaled, _robust),
    "MinMaxScaler": partial(_rescaled, _min_max),
    "MaxAbsScaler": partial(_rescaled, _max_abs),
}
