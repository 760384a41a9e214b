# Rule out most of a small node's features at once, so that only the likely winners are searched.
#
# Every cut of WIDTH features is scored side by side in rounded numbers, with no sort and no branch
# on the data. A feature's strength is the square root of its best score, in those numbers' units.
# Only features that rounding could not bring level are dropped, so the split stays the exact one.

from libc.math cimport INFINITY, sqrtf

from forestcli.kernels.buffers cimport f64, i32, i64, u8
from forestcli.kernels.search cimport NO_KEY, Columns, Search, key_at

cdef enum:
    WIDTH = 8
    MOST_ROWS = 32
    # A row is one integer: its rounded gradient, with its draws in the low bits.
    DRAW_BITS = 8
    MOST_DRAWS = (1 << DRAW_BITS) - 1
    GRADIENT_UNITS = 1 << 22  # in the sum of all |gradient|
    # Rounding moves a strength by under a unit for each row, and single precision by a few more.
    MARGIN = 2 * (MOST_ROWS + 8)

cdef struct Shortlist:
    u8* has_gaps  # by feature
    i32* features  # the result, in the order drawn
    i32 n_features
    float* strengths  # by drawn feature
    float best

cdef struct Block:
    i32 keys[MOST_ROWS][WIDTH]
    i32 rows[MOST_ROWS]
    i32 drawn[WIDTH]  # each lane's feature, as a position among those drawn
    i32 n_lanes


cdef inline bint suits_shortlist(Search* search) noexcept nogil:
    """Whether the node is small, and its rows fit the packed form. Classes gain nothing by it."""
    if search.n > MOST_ROWS or search.n_classes or not search.whole_weights:
        return False
    return search.draws <= MOST_DRAWS and 1e-100 < search.impurity < 1e100


cdef inline void pack_rows(Search* search, Block* block) noexcept nogil:
    cdef f64 spread = 0, scale
    cdef i64 i
    for i in range(search.n):
        spread += abs(search.items[i].gradient)
    scale = <f64>GRADIENT_UNITS / spread
    for i in range(search.n):
        block.rows[i] = <i32>(search.items[i].gradient * scale) * (1 << DRAW_BITS) + search.samples[i].draws


cdef inline void fill_lane(Block* block, Search* search, Columns* table, i32 feature, i32 gap_side) noexcept nogil:
    """If gaps go right, their key wraps round to the top."""
    cdef u8* column = table.ranks + table.offsets[feature]
    cdef u8 shift = table.shifts[feature]
    cdef i64 i, n = search.n, lane = block.n_lanes
    for i in range(n):
        block.keys[i][lane] = (key_at(column, shift, search.samples[i].row) - gap_side) & NO_KEY


cdef inline void sum_right_sides(Block* block, i64 n, i32* out) noexcept nogil:
    """For each row and lane, add up the rows with a higher key."""
    cdef i32[WIDTH] sums
    cdef i64 i, limit, lane
    for limit in range(n):
        for lane in range(WIDTH):
            sums[lane] = 0
        for i in range(n):
            for lane in range(WIDTH):
                sums[lane] += block.rows[i] & -<i32>(block.keys[i][lane] > block.keys[limit][lane])
        for lane in range(WIDTH):
            out[limit * WIDTH + lane] = sums[lane]


cdef inline float rough_score(i32 side, i32 all_draws, i32 min_leaf) noexcept nogil:
    """0 if either side is too small."""
    cdef i32 draws = side & MOST_DRAWS
    cdef i32 allowed = (draws >= min_leaf) & (all_draws - draws >= min_leaf)
    cdef float gradient = (side >> DRAW_BITS) & -allowed
    return gradient * gradient / (<float>draws * <float>(all_draws - draws) + <float>1e-20)


cdef inline void score_lanes(Block* block, Search* search, Shortlist* found) noexcept nogil:
    """Note each lane's strength, and free the lanes."""
    cdef i32[MOST_ROWS * WIDTH] sides
    cdef float[(MOST_ROWS + 1) * WIDTH] top  # so far, in each lane
    cdef float strength
    cdef i64 i, lane, size = search.n * WIDTH
    sum_right_sides(block, search.n, sides)
    for lane in range(WIDTH):
        top[lane] = 0
    for i in range(size):
        top[i + WIDTH] = max(top[i], rough_score(sides[i], <i32>search.draws, search.min_leaf))
    for lane in range(block.n_lanes):
        strength = sqrtf(top[size + lane])
        found.strengths[block.drawn[lane]] = max(found.strengths[block.drawn[lane]], strength)
        found.best = max(found.best, strength)
    block.n_lanes = 0


cdef inline void make_shortlist(Shortlist* found, Search* search, Columns* table, i32* features, i32 count) noexcept nogil:
    """Keep those of count features that may have the best split. Categories always may."""
    cdef Block block
    cdef i32 drawn, feature, gap_side, kept = 0
    pack_rows(search, &block)
    block.n_lanes, found.best = 0, 0
    for drawn in range(count):
        feature = features[drawn]
        if table.n_levels[feature]:
            found.strengths[drawn] = INFINITY
            continue
        found.strengths[drawn] = 0
        for gap_side in range(2 if found.has_gaps[feature] else 1):
            fill_lane(&block, search, table, feature, gap_side)
            block.drawn[block.n_lanes] = drawn
            block.n_lanes += 1
            if block.n_lanes == WIDTH:
                score_lanes(&block, search, found)
    if block.n_lanes:
        score_lanes(&block, search, found)
    for drawn in range(count):
        found.features[kept] = features[drawn]
        kept += found.strengths[drawn] + <float>MARGIN >= found.best
    found.n_features = kept
