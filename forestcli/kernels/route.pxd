# The node layout and the one place that routes a row.

from forestcli.kernels.bits cimport bits_of
from forestcli.kernels.buffers cimport doubles, f64, i8, i32, i64, ints, longs, octets, u8, u32, u64
from forestcli.kernels.checks cimport require_index

cdef enum:
    # Flags in the low byte of Node.code; the feature number is above them.
    SPLIT = 1
    MISSING_RIGHT = 2
    LEVEL_MASK = 4
    LEVEL_LIST = 8
    UNSEEN_RIGHT = 16
    FLIPPED = 32
    LIST_AS_BITS = 64  # with LEVEL_LIST: its items are words, with a bit set for each listed level
    FEATURE_SHIFT = 8

cdef enum:
    LEFT = 0
    RIGHT = 1
    STAY = 2

cdef enum:
    MASK_BITS = 64  # one for each level, then one for unseen levels
    LANES = 64  # rows that walk a tree together; one word has a bit for each

cdef struct Span:
    i32 start
    i32 length

cdef union Payload:
    f64 threshold  # numeric split: x <= threshold goes left
    u64 mask  # LEVEL_MASK: the levels that go right
    f64 value  # regression leaf
    Span span  # LEVEL_LIST or class leaf: items of the pool. A pure leaf has length 0 and its class as start

cdef struct Node:
    Payload payload
    u32 code
    i32 child  # the left child, with the right one after it; a leaf points at itself

cdef struct Lane:
    f64* row
    u32 node
    u32 number

cdef struct Tree:
    Node* nodes
    f64* pool
    i32* counts
    f64* weights  # NULL when equal to counts
    i32 size
    i32 n_classes  # 0 for regression
    i32 n_columns  # the fewest that a row may have
    u8 flags  # all the flags that its nodes use
    # CART only, NULL otherwise:
    f64* values
    Node* surrogates
    i32* surrogate_starts
    i8* fallback

cdef struct Forest:
    Tree all
    i64* starts
    i64* pool_starts
    u8* flags
    i32 n_trees


cdef inline Forest unverified_forest(object trees) except *:
    cdef Forest forest
    forest.all.nodes = <Node*>longs(trees.nodes)
    forest.all.pool = doubles(trees.pool)
    forest.all.counts = ints(trees.counts)
    forest.all.weights = doubles(trees.weights)
    forest.all.n_classes = trees.n_classes
    forest.all.values = doubles(trees.values)
    forest.all.surrogates = <Node*>longs(trees.surrogates)
    forest.all.surrogate_starts = ints(trees.surrogate_starts)
    forest.all.fallback = <i8*>octets(trees.fallback)
    forest.starts = longs(trees.starts)
    forest.pool_starts = longs(trees.pool_starts)
    forest.flags = octets(trees.flags)
    forest.n_trees = len(trees.flags)
    return forest


cdef inline Forest forest_of(object trees) except *:
    cdef Forest forest = unverified_forest(trees)
    forest.all.n_columns = trees.n_columns  # verifies the nodes, the first time
    return forest


cdef inline f64* rows_for(Tree* tree, object table) except? NULL:
    n_rows, width = table.shape
    if width < tree.n_columns or n_rows > 0x7FFFFFFF:
        raise ValueError(f"these trees read {tree.n_columns} columns, but the table has shape {table.shape}")
    return doubles(table)


cdef inline Tree tree_at(Forest* forest, i32 index) noexcept nogil:
    cdef Tree tree = forest.all
    cdef i64 start = forest.starts[index]
    tree.nodes += start
    tree.counts += start
    if tree.weights != NULL:
        tree.weights += start
    tree.pool += forest.pool_starts[index]
    tree.size = <i32>(forest.starts[index + 1] - start)
    tree.flags = forest.flags[index]
    return tree


cdef inline Tree tree_of(object trees, i32 index) except *:
    cdef Forest forest = forest_of(trees)
    require_index(index, forest.n_trees, "tree")
    return tree_at(&forest, index)


cdef inline bint is_split(Node* node) noexcept nogil:
    return node.code & SPLIT


cdef inline i32 feature_of(Node* node) noexcept nogil:
    return node.code >> FEATURE_SHIFT


cdef inline i32 n_outputs(Tree* tree) noexcept nogil:
    return tree.n_classes if tree.n_classes else 1


cdef inline f64 weight_of(Tree* tree, i32 index) noexcept nogil:
    return tree.weights[index] if tree.weights != NULL else tree.counts[index]


cdef inline f64 midpoint(f64 below, f64 above) noexcept nogil:
    """Halving first cannot overflow."""
    return below / 2 + above / 2


cdef inline u32 listed_side(Node* node, f64* pool, f64 level) noexcept nogil:
    """Look a level up among the node's sorted entries, each 2 * level + side.

    Positive doubles sort as their bits do, and integers compare sooner.
    """
    cdef u64* entry = <u64*>pool + node.payload.span.start
    cdef u64 length = node.payload.span.length, half
    cdef u64 if_left = bits_of(2 * level), if_right = bits_of(2 * level + 1)
    if length == 0:
        return STAY
    while length > 1:
        half = length >> 1
        entry += half & -<u64>(entry[half] <= if_right)
        length -= half
    return STAY - 2 * <u32>(entry[0] == if_left) - <u32>(entry[0] == if_right)


cdef inline u32 has_level_bit(Node* node, f64* pool, u64 level) noexcept nogil:
    cdef u64* words = <u64*>pool + node.payload.span.start
    return (words[min(level >> 6, <u64>node.payload.span.length - 1)] >> (level & 63)) & 1


cdef inline u32 forest_side(Node* node, f64* pool, f64 x, u32 possible) noexcept nogil:
    """LEFT or RIGHT at a forest node; LEFT at a leaf.

    possible holds the flags that can matter. Hot loops pass a constant, and the rest compiles away.
    """
    cdef u32 code = node.code
    cdef u32 side = x > node.payload.threshold
    cdef u32 listed, masked
    cdef u64 level
    if possible & LEVEL_MASK:
        # Adding 2**52 leaves a small whole number in the low bits, with no branch and no trap.
        level = bits_of(x + 4503599627370496.0)
        masked = (code >> 2) & 1
        side = (side & ~masked) | (<u32>(node.payload.mask >> (level & 63)) & masked)
        if possible & MISSING_RIGHT:
            side &= x == x
    if possible & MISSING_RIGHT:
        side |= (x != x) & (code >> 1)
    if possible & LEVEL_LIST and code & LEVEL_LIST:
        if x != x:
            return (code >> 1) & 1
        if code & LIST_AS_BITS:
            return (has_level_bit(node, pool, <i64>x) ^ (code >> 4)) & 1
        listed = listed_side(node, pool, x)
        return (listed | ((listed >> 1) & (code >> 4))) & 1
    return side & code & SPLIT


cdef inline u32 cart_side(Node* split, f64* pool, f64 x) noexcept nogil:
    """What one primary or surrogate split says; STAY when it cannot tell."""
    if x != x:
        return STAY
    if split.code & LEVEL_LIST:
        return listed_side(split, pool, x)
    return (x > split.payload.threshold) ^ ((split.code & FLIPPED) != 0)


cdef inline u32 route(Tree* tree, i32 index, f64* row) noexcept nogil:
    """LEFT, RIGHT or, in CART alone, STAY, for a row at a split node."""
    cdef Node* node = tree.nodes + index
    cdef u32 side
    cdef i32 backup
    if tree.fallback == NULL:
        return forest_side(node, tree.pool, row[feature_of(node)], tree.flags | MISSING_RIGHT)
    side = cart_side(node, tree.pool, row[feature_of(node)])
    backup = tree.surrogate_starts[index]
    while side == STAY and backup < tree.surrogate_starts[index + 1]:
        node = tree.surrogates + backup
        side = cart_side(node, tree.pool, row[feature_of(node)])
        backup += 1
    return tree.fallback[index] if side == STAY else side


cdef inline i32 descend(Tree* tree, i32 index, f64* row) noexcept nogil:
    """The node where a row ends, starting from index."""
    cdef u32 side
    while is_split(tree.nodes + index):
        side = route(tree, index, row)
        if side == STAY:
            break
        index = tree.nodes[index].child + side
    return index


# Moves each lane a few steps down. A leaf is its own child, so a finished lane stays put.
ctypedef void (*Advance)(Tree* tree, Lane* lanes, i64 n, void* job) noexcept nogil


cdef inline void walk_lanes(Tree* tree, Lane* lanes, i64 n, Advance advance, void* job, i32* ends) noexcept nogil:
    """Take up to LANES rows to their leaves together, so that their cache misses overlap."""
    cdef u32 moving[LANES]
    cdef i64 i, kept
    while n:
        advance(tree, lanes, n, job)
        # Two loops, because a store whose address waits for a cache miss holds up the loads after it.
        for i in range(n):
            moving[i] = tree.nodes[lanes[i].node].code & SPLIT
            ends[lanes[i].number] = lanes[i].node
        kept = 0
        for i in range(n):
            lanes[kept] = lanes[i]
            kept += moving[i]
        n = kept


cdef inline void add_value(Tree* tree, i32 index, f64* sums) noexcept nogil:
    """Add the mean, or the class shares, of the node where a row ended."""
    cdef Payload payload = tree.nodes[index].payload
    cdef i32 item
    if tree.values != NULL:
        for item in range(n_outputs(tree)):
            sums[item] += tree.values[<i64>index * n_outputs(tree) + item]
    elif tree.n_classes == 0:
        sums[0] += payload.value
    elif payload.span.length == 0:
        sums[payload.span.start] += 1
    else:
        for item in range(payload.span.start, payload.span.start + payload.span.length, 2):
            sums[<i32>tree.pool[item]] += tree.pool[item + 1]
