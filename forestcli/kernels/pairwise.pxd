# Choose a small node's split with no sort, and no branch on the data.
#
# Each row is compared with every possible limit, in loops that become vector instructions. That
# gives each cut a rough score, from rounded numbers. Only the cuts that rounding could have kept
# from the top are then scored in full, so the split is still the exact one.

from libc.math cimport sqrtf
from libc.string cimport memcpy

from forestcli.kernels.bits cimport bits_of_float, float_of_bits
from forestcli.kernels.buffers cimport f64, i32, i64, u8, u32
from forestcli.kernels.choose cimport Choice, Chooser, feature_at, is_perfect, keys_of, no_choice, try_feature
from forestcli.kernels.search cimport KEY_BITS, MISSING_KEY, NO_KEY, Columns, Search, class_score, exceeds, gather, gradient_score, key_at

cdef enum:
    MOST_ROWS = 96
    MOST_DRAWS = 255  # so that a count fits in a byte
    GRADIENT_UNITS = 1 << 22  # in the sum of all |gradient|, at most
    CLASSES_A_WORD = 4
    LANES = 16  # limits that are tried together
    BATCH = 8  # features that are scored before the best of them are looked at
    MOST_LISTS = 2 * BATCH
    MOST_CUTS = MOST_LISTS * MOST_ROWS
    TOP_KEY = (1 << KEY_BITS) - 1

cdef struct SmallNode:
    # A node's rows, each as one word. It holds a rounded gradient above the row's draws, or else
    # the draws in the byte of the row's class. Four classes at a time make a pass.
    i32 positions[MOST_ROWS + 1]  # among the node's samples, for each pass in turn
    i32 rows[MOST_ROWS]
    i32 words[MOST_ROWS]
    i32 pass_ends[MOST_ROWS]
    i32 class_draws[MOST_ROWS]
    i64 size  # the rows, made up to whole lanes
    i64 n_passes
    i32 total  # of the gradients, or of the classes' squared draws
    float margin  # the most that rounding moves the square root of a score

cdef struct Batch:
    # A list of keys for each ordered feature. One with gaps has a second, in mirror image, so that
    # the gaps go with its high values. A list's number stands above each of its keys and limits.
    i32 keys[MOST_LISTS][MOST_ROWS]
    i32 drawn[MOST_LISTS]  # the feature's position among those drawn
    bint mirrored[MOST_LISTS]
    i64 n_lists
    # The cuts of all lists, in whole lanes for each.
    i32 limits[MOST_CUTS]
    i32 right[MOST_CUTS]  # the sum of the words above the limit
    i32 scores[MOST_CUTS]  # floats' bits, which compare sooner; -1 if a side is too small
    i64 n_cuts
    i32 categories[BATCH]  # the other features' positions
    i64 n_categories
    i64 categories_tried


cdef inline bint suits_pairwise(Search* search) noexcept nogil:
    if search.n > MOST_ROWS or search.draws > MOST_DRAWS or not search.whole_weights:
        return False
    return 1e-30 < search.impurity < 1e30


cdef inline i64 whole_lanes(i64 count) noexcept nogil:
    """Loops that are seen to run for whole lanes need no scalar ending."""
    return (count + LANES - 1) & -LANES


cdef inline void pack_gradients(Search* search, SmallNode* node) noexcept nogil:
    cdef f64 scale = <f64>GRADIENT_UNITS / (search.weight * sqrtf(<float>search.impurity))
    cdef i32 gradient, total = 0
    cdef i64 i
    for i in range(search.n):
        gradient = <i32>(search.items[i].gradient * scale)
        node.rows[i] = search.samples[i].row
        node.words[i] = gradient * 256 + search.samples[i].draws
        total += gradient
    node.total, node.margin = total, search.draws


cdef inline void pack_classes(Search* search, SmallNode* node) noexcept nogil:
    cdef i64 i, position, slot, turn, done = 0
    node.n_passes = (search.n_present + CLASSES_A_WORD - 1) // CLASSES_A_WORD
    node.total, node.margin = 0, 0
    for slot in range(node.n_passes * CLASSES_A_WORD):
        node.class_draws[slot] = <i32>search.totals[slot] if slot < search.n_present else 0
        node.total += node.class_draws[slot] * node.class_draws[slot]
    for turn in range(node.n_passes):
        for i in range(search.n):
            node.positions[done] = i
            done += <u32>search.slots[i] // CLASSES_A_WORD == turn
        node.pass_ends[turn] = done
    for i in range(search.n):
        position = node.positions[i]
        node.rows[i] = search.samples[position].row
        node.words[i] = <u32>search.samples[position].draws << (8 * (<u32>search.slots[position] % CLASSES_A_WORD))


cdef inline void pack_node(Search* search, SmallNode* node) noexcept nogil:
    """The last lanes repeat a row, with no draws."""
    cdef i64 lane
    node.size = whole_lanes(search.n)
    for lane in range(LANES):
        node.rows[node.size - LANES + lane] = search.samples[0].row
        node.words[node.size - LANES + lane] = 0
    if search.scalar:
        pack_gradients(search, node)
    else:
        pack_classes(search, node)


cdef inline void add_list(Batch* batch, i32 drawn, bint mirrored) noexcept nogil:
    batch.drawn[batch.n_lists], batch.mirrored[batch.n_lists] = drawn, mirrored
    batch.n_lists += 1


cdef inline void list_limits(Batch* batch, SmallNode* node, Chooser* chooser, Columns* table) noexcept nogil:
    """A list's limits are its keys, or every rank of the feature if those are fewer."""
    cdef i32* limits = batch.limits
    cdef i64 i, number, feature, size
    for number in range(batch.n_lists):
        feature = chooser.features[batch.drawn[number]]
        size = whole_lanes(table.distinct_starts[feature + 1] - table.distinct_starts[feature])
        if size < node.size and not batch.mirrored[number]:
            for i in range(size):
                limits[i] = <i32>(number << KEY_BITS) + <i32>i
        else:
            size = node.size
            for i in range(size // LANES):
                memcpy(limits + i * LANES, batch.keys[number] + i * LANES, LANES * sizeof(i32))
        limits += size
    batch.n_cuts = limits - batch.limits


cdef inline void fill_keys(u8* column, u8 shift, SmallNode* node, i32 tag, i32* keys) noexcept nogil:
    cdef i64 block, i
    for block in range(node.size // LANES):
        for i in range(LANES):
            keys[block * LANES + i] = tag | key_at(column, shift, node.rows[block * LANES + i])


cdef inline void add_feature(Batch* batch, SmallNode* node, Chooser* chooser, Columns* table, i32 drawn) noexcept nogil:
    cdef i32 feature = feature_at(chooser, table, drawn), gaps = 0, tag = batch.n_lists << KEY_BITS
    cdef u8* column = table.ranks + table.offsets[feature]
    cdef i32* keys = batch.keys[batch.n_lists]
    cdef i64 i
    if table.n_levels[feature]:
        batch.categories[batch.n_categories] = drawn
        batch.n_categories += 1
        return
    if table.shifts[feature] == 0:
        fill_keys(column, 0, node, tag, keys)
    elif table.shifts[feature] == 1:
        fill_keys(column, 1, node, tag, keys)
    else:
        fill_keys(column, 2, node, tag, keys)
    add_list(batch, drawn, False)
    if not chooser.has_gaps[feature]:
        return
    for i in range(node.size):
        keys[MOST_ROWS + i] = (tag + TOP_KEY + 1) | (-keys[i] & TOP_KEY)
        gaps |= keys[i] == tag
    if gaps:
        add_list(batch, drawn, True)


cdef inline void sum_lanes(i32* keys, i32* words, i64 n, i32* limits, i32* out) noexcept nogil:
    cdef i32[LANES] sums
    cdef i32[LANES] own_limits
    cdef i64 i, lane
    for lane in range(LANES):
        sums[lane], own_limits[lane] = 0, limits[lane]
    for i in range(n):
        for lane in range(LANES):
            sums[lane] += words[i] & -<i32>(keys[i] > own_limits[lane])
    for lane in range(LANES):
        out[lane] = sums[lane]


cdef inline void sum_right_sides(Batch* batch, SmallNode* node, i64 first, i64 last) noexcept nogil:
    """Of the rows from first to last."""
    cdef i32* limits
    cdef i64 block
    for block in range(batch.n_cuts // LANES):
        limits = batch.limits + block * LANES
        sum_lanes(batch.keys[limits[0] >> KEY_BITS] + first, node.words + first, last - first, limits, batch.right + block * LANES)


cdef inline i32 rough_score(float squares, i32 draws, i32 all_draws, i32 min_leaf) noexcept nogil:
    cdef i32 others = all_draws - draws
    return bits_of_float(squares / (<float>draws * <float>others)) | -<i32>(min(draws, others) < min_leaf)


cdef inline void score_gradients(Search* search, SmallNode* node, Batch* batch) noexcept nogil:
    cdef i32 draws, all_draws = search.draws, total = node.total, min_leaf = search.min_leaf
    cdef float excess
    cdef i64 cut
    sum_right_sides(batch, node, 0, search.n)
    for cut in range(whole_lanes(batch.n_cuts)):
        draws = batch.right[cut] & MOST_DRAWS
        excess = (batch.right[cut] >> 8) * all_draws - draws * total
        batch.scores[cut] = rough_score(excess * excess, draws, all_draws, min_leaf)


cdef inline void score_classes(Search* search, SmallNode* node, Batch* batch) noexcept nogil:
    """A class's excess is all_draws * count - draws * class_draws; its square is summed term by term.

    The terms may wrap round, but their sum fits.
    """
    cdef u32[MOST_CUTS] draws, squares, overlap
    cdef u32 count, excess, kept, all_draws = search.draws, total = node.total
    cdef i32 min_leaf = search.min_leaf
    cdef i64 cut, turn, byte, first = 0
    for turn in range(node.n_passes):
        sum_right_sides(batch, node, first, node.pass_ends[turn])
        first, kept = node.pass_ends[turn], -<i32>(turn > 0)
        for cut in range(whole_lanes(batch.n_cuts)):
            draws[cut] &= kept
            squares[cut] &= kept
            overlap[cut] &= kept
            for byte in range(CLASSES_A_WORD):
                count = (<u32>batch.right[cut] >> (8 * byte)) & MOST_DRAWS
                draws[cut] += count
                squares[cut] += count * count
                overlap[cut] += count * node.class_draws[CLASSES_A_WORD * turn + byte]
    for cut in range(whole_lanes(batch.n_cuts)):
        excess = all_draws * (all_draws * squares[cut] - 2 * draws[cut] * overlap[cut]) + draws[cut] * draws[cut] * total
        batch.scores[cut] = rough_score(<i32>excess, draws[cut], all_draws, min_leaf)


cdef inline i32 top_score(Batch* batch, i32 top) noexcept nogil:
    cdef i64 cut
    for cut in range(whole_lanes(batch.n_cuts)):
        top = max(top, batch.scores[cut])
    return top


cdef inline i32 lowest_worth_a_look(SmallNode* node, i32 top) noexcept nogil:
    cdef float root = sqrtf(float_of_bits(top)) * <float>0.99999 - 2 * node.margin
    return bits_of_float(root * root) if root > 0 else 0


cdef inline i32 next_limit(Batch* batch, i32 bar, i32 lowest) noexcept nogil:
    """The first from lowest on that scores at least bar; NO_KEY if there is none."""
    cdef i32 limit = NO_KEY, is_out
    cdef i64 cut
    for cut in range(whole_lanes(batch.n_cuts)):
        is_out = ((batch.scores[cut] - bar) | (batch.limits[cut] - lowest)) >> 31
        limit = min(limit, (batch.limits[cut] | is_out) & NO_KEY)
    return limit


cdef inline i32 next_key(Batch* batch, SmallNode* node, i32 limit) noexcept nogil:
    """Limits short of this one divide the rows as limit does."""
    cdef i32* keys = batch.keys[limit >> KEY_BITS]
    cdef i32 key = NO_KEY
    cdef i64 i
    for i in range(whole_lanes(node.size)):
        key = min(key, (keys[i] | -<i32>(keys[i] <= limit)) & NO_KEY)
    return key


cdef inline f64 full_score(Search* search, SmallNode* node, Batch* batch, i32 limit) noexcept nogil:
    cdef i32* keys = batch.keys[limit >> KEY_BITS]
    cdef f64 weight = 0, gradient = 0, is_left
    cdef i64 i, position
    if search.scalar:
        for i in range(search.n):
            is_left = <i32>(<u32>(keys[i] - limit - 1) >> 31)
            weight += is_left * search.items[i].weight
            gradient += is_left * search.items[i].gradient
        return gradient_score(search, weight, gradient)
    for i in range(search.n_present):
        search.left[i] = 0
    for i in range(search.n):
        is_left, position = <i32>(<u32>(keys[i] - limit - 1) >> 31), node.positions[i]
        weight += is_left * search.items[position].weight
        search.left[search.slots[position]] += is_left * search.items[position].weight
    return class_score(search, weight, search.left, search.n_present)


cdef inline void take_cut(Choice* choice, Chooser* chooser, Batch* batch, i32 limit) noexcept nogil:
    cdef i32 number = limit >> KEY_BITS, key = limit & TOP_KEY
    choice.feature, choice.n_levels = chooser.features[batch.drawn[number]], 0
    choice.missing_right = batch.mirrored[number] or key == MISSING_KEY
    choice.cut.limit = TOP_KEY - key if choice.missing_right else key


cdef inline void try_categories(Chooser* chooser, Columns* table, Batch* batch, i32 before, Choice* choice) noexcept nogil:
    """Those drawn before a position, since the earlier of two equal features wins."""
    cdef i32 feature
    while batch.categories_tried < batch.n_categories and batch.categories[batch.categories_tried] < before:
        feature = chooser.features[batch.categories[batch.categories_tried]]
        try_feature(chooser, table, feature, keys_of(chooser, table, feature), choice)
        batch.categories_tried += 1


cdef inline void try_batch(Chooser* chooser, Columns* table, SmallNode* node, Batch* batch, i32 bar, Choice* choice) noexcept nogil:
    cdef i32 following, limit = next_limit(batch, bar, 0)
    cdef bint has_rivals = chooser.mtry > BATCH or batch.n_categories > 0
    cdef f64 score
    while limit != NO_KEY and not is_perfect(&chooser.search, choice.cut.score):
        following = next_limit(batch, bar, next_key(batch, node, limit))
        has_rivals |= following != NO_KEY
        try_categories(chooser, table, batch, batch.drawn[limit >> KEY_BITS], choice)
        score = full_score(&chooser.search, node, batch, limit) if has_rivals else 0
        if exceeds(score, choice.cut.score):
            choice.cut.score = score
            take_cut(choice, chooser, batch, limit)
        limit = following
    try_categories(chooser, table, batch, chooser.mtry, choice)


cdef inline Choice choose_pairwise(Chooser* chooser, Columns* table) noexcept nogil:
    """For the node that is loaded in the chooser's search, among the features drawn."""
    cdef Search* search = &chooser.search
    cdef Choice choice = no_choice()
    cdef SmallNode node
    cdef Batch batch
    cdef i32 drawn, first = 0, top = 0
    pack_node(search, &node)
    while first < chooser.mtry and not is_perfect(search, choice.cut.score):
        batch.n_lists = batch.n_categories = batch.categories_tried = 0
        for drawn in range(first, min(first + BATCH, chooser.mtry)):
            add_feature(&batch, &node, chooser, table, drawn)
        list_limits(&batch, &node, chooser, table)
        if search.scalar:
            score_gradients(search, &node, &batch)
        else:
            score_classes(search, &node, &batch)
        top = top_score(&batch, top)
        try_batch(chooser, table, &node, &batch, lowest_worth_a_look(&node, top), &choice)
        first += BATCH
    if choice.feature >= 0 and choice.n_levels == 0:
        choice.has_gaps = gather(table, choice.feature, search.samples, search.n, chooser.keys).low == MISSING_KEY
    return choice
