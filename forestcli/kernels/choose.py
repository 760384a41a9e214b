"""Choose a forest node's split, among features drawn at random."""

import cython
from cython.cimports.forestcli.kernels.buffers import f64, i32, i64, new_ints, new_octets, octets
from cython.cimports.forestcli.kernels.checks import require, shaped
from cython.cimports.forestcli.kernels.choose import Choice, Chooser
from cython.cimports.forestcli.kernels.levels import search_levels
from cython.cimports.forestcli.kernels.numeric import search_numeric
from cython.cimports.forestcli.kernels.search import (
    MISSING_KEY,
    Columns,
    Keys,
    Search,
    keys_around,
    open_search,
)
from cython.cimports.libc.math import M_2_PI

FEW_LEVELS = cython.declare(i32, 10)  # up to here, levels are treated as in randomForest


@cython.cfunc
@cython.exceptval(check=True)
def open_chooser(
    chooser: cython.pointer[Chooser], owner: list, table: object, settings: object
) -> cython.void:
    n: i64 = len(table.targets)
    most_levels: i64 = table.n_levels.max()
    chooser.mtry = settings.mtry
    require(0 < chooser.mtry <= len(table.n_levels), "an mtry from 1 to the number of features")
    chooser.search.n_classes = table.n_classes
    chooser.search.min_leaf = settings.min_bucket
    chooser.search.whole_weights = table.weights is None
    chooser.search.exhaustive_levels = FEW_LEVELS
    open_search(cython.address(chooser.search), owner, n, most_levels)
    chooser.features = new_ints(owner, len(table.n_levels))
    chooser.spare_keys = new_ints(owner, n)
    chooser.keys = new_ints(owner, n)
    chooser.levels = new_ints(owner, most_levels + 1)
    chooser.side_of_level = new_octets(owner, most_levels + 1)
    chooser.has_gaps = octets(shaped(table.has_gaps, table.n_levels.shape))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def try_with_gaps(
    search: cython.pointer[Search], keys: Keys, choice: cython.pointer[Choice]
) -> cython.bint:
    """Search with the gaps below every value, then, in mirror image, above every value."""
    n, moved, cut = search.n, search.keys, cython.address(choice.cut)
    gap = keys_around(keys.of_row, n, MISSING_KEY).high - 1
    for i in range(n):
        moved[i] = max(keys.of_row[i], gap)
    won = search_numeric(search, Keys(moved, gap, keys.high), cut)
    if won:
        choice.missing_right = cut.limit == gap
        if choice.missing_right:
            cut.limit = keys.high
    for i in range(n):
        moved[i] = (keys.high + 1 - keys.of_row[i]) * (keys.of_row[i] != MISSING_KEY)
    if search_numeric(search, Keys(moved, 0, keys.high - gap), cut):
        choice.missing_right, cut.limit = True, keys.high - cut.limit
        won = True
    return won


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def try_numbers(
    search: cython.pointer[Search], keys: Keys, choice: cython.pointer[Choice]
) -> cython.bint:
    if keys.low == MISSING_KEY:
        won = try_with_gaps(search, keys, choice)
    else:  # any keys that the search merges stay on their own side of its cut
        won = search_numeric(search, keys, cython.address(choice.cut))
    if won:
        choice.n_levels = 0
    return won


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def chance_score_per_level(search: cython.pointer[Search]) -> f64:
    """What each level adds to the best score of a feature that is only noise.

    A level's mean takes 1 / (n - 1) of the impurity by chance, and halving normal means keeps
    2 / pi of that. Unless it is charged, a feature with many levels crowds out real ones.
    """
    return M_2_PI * search.impurity / (search.n - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def try_levels(
    chooser: cython.pointer[Chooser], keys: Keys, n_levels: i32, choice: cython.pointer[Choice]
) -> cython.bint:
    search = cython.address(chooser.search)
    level_cost: f64 = chance_score_per_level(search) if n_levels > FEW_LEVELS else 0
    score = search_levels(search, keys, choice.cut.score, level_cost)
    if score <= choice.cut.score:
        return False
    choice.cut.score, choice.n_levels = score, search.n_levels
    for i in range(choice.n_levels):
        chooser.levels[i] = search.levels[i]
        chooser.side_of_level[search.levels[i]] = search.sides[i]
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def try_feature(
    chooser: cython.pointer[Chooser],
    table: cython.pointer[Columns],
    feature: i32,
    keys: Keys,
    choice: cython.pointer[Choice],
) -> cython.void:
    search, n_levels = cython.address(chooser.search), table.n_levels[feature]
    if keys.low == keys.high:
        return
    won = (
        try_levels(chooser, keys, n_levels, choice)
        if n_levels
        else try_numbers(search, keys, choice)
    )
    if won:
        choice.feature, choice.has_gaps = feature, keys.low == MISSING_KEY
        chooser.keys, chooser.spare_keys = chooser.spare_keys, chooser.keys
