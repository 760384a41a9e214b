"""The attributes of a saved scikit-learn object."""

import re
from typing import Any

from forestcli.learn.imports.foreign import Unsupported, only_known
from forestcli.learn.imports.pickles import Saved, kind_of

State = dict[str, Any]
_NEWEST = (1, 10)
# All that the supported classes have in that version. A later one may add some that matter.
_ATTRIBUTES = """
_baseline_prediction _bin_mapper _categorical_counts _categorical_encoder _columns
_default_to_infrequent_mappings _drop_idx_after_grouping _feature_subsample_rng _fill_dtype
_fit_dtype _infrequent_enabled _infrequent_indices _is_categorical_remapped _label_encoder _loss
_metadata_request _missing_indices _n_features _n_features_outs _n_samples _n_samples_bootstrap
_predictors _preprocessor _random_seed _raw_predict _remainder _rng _sample_weight _scorer
_sklearn_output_config _sklearn_version _transformer_to_input_indices
_transformers_feature_names_out _use_validation_data accept_sparse add_indicator alpha bootstrap
categorical_features categories categories_ ccp_alpha center_ check_inverse class_weight classes_
clip copy criterion cv data_max_ data_min_ data_range_ do_early_stopping_ drop drop_idx_ dtype
early_stopping encoded_missing_value encodings_ estimator estimator_ estimator_params estimators_
feature_name_combiner feature_names_in_ feature_names_out feature_range fill_value func
handle_unknown indicator_ init init_ interaction_cst inv_kw_args inverse_func is_categorical_
keep_empty_features kw_args l2_regularization learning_rate loss max_abs_ max_bins max_categories
max_depth max_features max_features_ max_iter max_leaf_nodes max_samples mean_ memory min_
min_frequency min_impurity_decrease min_samples_leaf min_samples_split min_weight_fraction_leaf
missing_values monotonic_cst n_classes_ n_estimators n_estimators_ n_features_in_ n_iter_no_change
n_jobs n_outputs_ n_samples_seen_ n_trees_per_iteration_ oob_decision_function_ oob_improvement_
oob_prediction_ oob_score oob_score_ oob_scores_ output_indices_ quantile quantile_range
random_state remainder scale_ scoring shuffle smooth sparse_output sparse_output_ sparse_threshold
splitter statistics_ steps strategy subsample target_mean_ target_type target_type_ tol train_score_
transform_input transformer_weights transformers transformers_ tree_ unit_variance unknown_value
validate validation_fraction validation_score_ var_ verbose verbose_feature_names_out warm_start
with_centering with_mean with_scaling with_std
"""


def checked_state(saved: Saved) -> State:
    state: State = saved.state
    version = re.findall(r"\d+", state.get("_sklearn_version", ""))
    if tuple(map(int, version[:2])) > _NEWEST:
        only_known(state, _ATTRIBUTES.split(), f"its {kind_of(saved, 'sklearn')}")
    return state


def fitted_state(saved: Saved) -> State:
    if "n_features_in_" not in saved.state:
        raise Unsupported(f"its {kind_of(saved, 'sklearn')} has not been fitted", "Fit it first")
    return checked_state(saved)


def feature_names(state: State) -> list[str] | None:
    names = state.get("feature_names_in_")
    return None if names is None else [str(name) for name in names]
