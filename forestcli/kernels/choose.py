"""Choose a forest node's split, among features drawn at random."""

import cython
from cython.cimports.forestcli.kernels.buffers import (
    f64,
    i32,
    i64,
    new_ints,
    new_octets,
    octets,
    scratch,
)
from cython.cimports.forestcli.kernels.cache import CACHE_LINE, prefetch
from cython.cimports.forestcli.kernels.checks import require, shaped
from cython.cimports.forestcli.kernels.choose import Choice, Chooser
from cython.cimports.forestcli.kernels.levels import search_levels
from cython.cimports.forestcli.kernels.numeric import search_numeric
from cython.cimports.forestcli.kernels.random import random_below
from cython.cimports.forestcli.kernels.search import (
    MISSING_KEY,
    Columns,
    Cut,
    Keys,
    Search,
    gather,
    keys_around,
    open_search,
)
from cython.cimports.forestcli.kernels.shortlist import make_shortlist, suits_shortlist
from cython.cimports.libc.math import INFINITY, M_2_PI

FEW_LEVELS = cython.declare(i32, 10)  # up to here, levels are treated as in randomForest
FEWEST_TO_SHORTLIST = cython.declare(f64, 3)  # ordered features at a node, on average
# In a table too large for the cache, a small node asks for a feature's ranks this many turns early.
AHEAD = cython.declare(i32, 3)
LARGE_TABLE_BYTES = cython.declare(i64, 1 << 20)
SMALL_NODE = cython.declare(i32, 4096)


@cython.cfunc
@cython.exceptval(check=True)
def open_shortlist(chooser: cython.pointer[Chooser], owner: list, table: object) -> cython.void:
    shortlist = cython.address(chooser.shortlist)
    shortlist.has_gaps = octets(shaped(table.has_gaps, table.n_levels.shape))
    shortlist.features = new_ints(owner, chooser.mtry)
    shortlist.strengths = cython.cast(cython.p_float, scratch(owner, chooser.mtry, 4))
    chooser.shortlists_pay = chooser.mtry * (table.n_levels == 0).mean() >= FEWEST_TO_SHORTLIST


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
    open_shortlist(chooser, owner, table)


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
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def gather_next(
    chooser: cython.pointer[Chooser],
    table: cython.pointer[Columns],
    features: cython.pointer[i32],
    count: i32,
) -> Keys:
    """The keys of the first of count features that are still to be tried.

    The prefetching stays in here, because GCC deletes a function that does nothing else.
    """
    samples, n = chooser.search.samples, chooser.search.n
    if table.n_bytes > LARGE_TABLE_BYTES and n <= SMALL_NODE and count > AHEAD:
        later = features[AHEAD]
        column, shift = table.ranks + table.offsets[later], table.shifts[later]
        lines: i32 = (table.n_rows << shift) // CACHE_LINE
        if lines < n:
            for line in range(lines):
                prefetch(column + line * CACHE_LINE)
        else:
            for i in range(n):
                prefetch(column + (samples[i].row << shift))
    return gather(table, features[0], samples, n, chooser.spare_keys)


@cython.cfunc
@cython.inline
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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def draw_features(chooser: cython.pointer[Chooser], n_features: i32) -> cython.void:
    features = chooser.features
    for drawn in range(chooser.mtry):
        other = drawn + random_below(cython.address(chooser.state), n_features - drawn)
        features[drawn], features[other] = features[other], features[drawn]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def choose_split(chooser: cython.pointer[Chooser], table: cython.pointer[Columns]) -> Choice:
    """For the node that is loaded in the chooser's search."""
    choice, search = Choice(Cut(-1.0, 0), -1, False, False, 0), cython.address(chooser.search)
    draw_features(chooser, table.n_features)
    features, count = chooser.features, chooser.mtry
    if chooser.shortlists_pay and suits_shortlist(search):
        make_shortlist(cython.address(chooser.shortlist), search, table, features, count)
        features, count = chooser.shortlist.features, chooser.shortlist.n_features
    # Once two classes are cleanly parted, no other feature can do better.
    perfect: f64 = search.shares[0] * search.shares[1] if search.n_present == 2 else INFINITY
    for i in range(count):
        keys = gather_next(chooser, table, features + i, count - i)
        try_feature(chooser, table, features[i], keys, cython.address(choice))
        if choice.cut.score >= perfect * (1 - 1e-13):
            break
    return choice
