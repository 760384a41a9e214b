"""Copy a forest into the layout of packed.pxd."""

import cython
from cython.cimports.forestcli.kernels.bits import bit_length
from cython.cimports.forestcli.kernels.buffers import (
    f64,
    i32,
    i64,
    new_ints,
    new_octets,
    scratch,
    u8,
    u32,
    u64,
)
from cython.cimports.forestcli.kernels.checks import require
from cython.cimports.forestcli.kernels.packed import (
    BITS_APART,
    BITS_IN_KEYS,
    COLUMN_BITS,
    FIRST_BYTE,
    MOST_CODES,
    ORDERED,
    Packed,
    key_of,
)
from cython.cimports.forestcli.kernels.route import (
    LEVEL_LIST,
    LEVEL_MASK,
    LIST_AS_BITS,
    MISSING_RIGHT,
    SPLIT,
    UNSEEN_RIGHT,
    Node,
    Tree,
    feature_of,
    forest_of,
    tree_at,
)
from cython.cimports.libc.string import memset

MOST_BYTES_A_NODE = cython.declare(i64, 32)  # of the level splits' bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def last_code(node: cython.pointer[Node], pool: cython.pointer[f64]) -> i32:
    """The code from which a level split sends all the same way, or else MOST_CODES."""
    span = node.payload.span
    if not node.code & LEVEL_LIST:
        differing: u64 = node.payload.mask ^ (0 - (node.payload.mask >> 63))
        return 32 + bit_length(differing >> 32) if differing >> 32 else bit_length(differing)
    if node.code & LIST_AS_BITS:
        return 64 * min(span.length, MOST_CODES // 64)
    last: i32 = 0
    for item in range(span.start, span.start + span.length):
        if not 0 <= pool[item] < 2 * MOST_CODES:
            return MOST_CODES
        last = max(last, cython.cast(i32, pool[item]) // 2 + 1)
    return last


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def bytes_for(last: i32) -> i32:
    return (last + 1) // 8 + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def set_bit(bits: cython.pointer[u8], place: i32, side: u32) -> cython.void:
    bits[place >> 3] = bits[place >> 3] & ~(1 << (place & 7)) | side << (place & 7)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def write_sides(
    node: cython.pointer[Node], pool: cython.pointer[f64], last: i32, bits: cython.pointer[u8]
) -> cython.void:
    size, span = bytes_for(last), node.payload.span
    unseen: u8 = 255 * ((node.code & UNSEEN_RIGHT) != 0)
    if not node.code & LEVEL_LIST:
        for i in range(size):
            bits[i] = cython.cast(i64, node.payload.mask) >> min(8 * i, 63)
    elif node.code & LIST_AS_BITS:
        words = cython.cast(cython.pointer[u64], pool) + span.start
        for i in range(size):
            bits[i] = unseen
            if i // 8 < span.length:
                bits[i] ^= words[i // 8] >> 8 * (i % 8)
    else:
        memset(bits, unseen, size)
        for item in range(span.start, span.start + span.length):
            entry = cython.cast(i32, pool[item])
            set_bit(bits, entry >> 1, entry & 1)
    set_bit(bits, last + 1, (node.code & MISSING_RIGHT) != 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def sides_as_key(node: cython.pointer[Node], pool: cython.pointer[f64], last: i32) -> u32:
    bits = cython.declare(u8[4])
    write_sides(node, pool, last, bits)
    sides: u32 = 0
    for i in range(bytes_for(last)):
        sides |= cython.cast(u32, bits[i]) << 8 * i
    return ~sides << 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def list_level_splits(tree: cython.pointer[Tree], found: cython.pointer[i32]) -> i32:
    """Without a branch, which would often be mispredicted."""
    count: i32 = 0
    for index in range(tree.size if tree.flags & (LEVEL_MASK | LEVEL_LIST) else 0):
        found[count] = index
        count += (tree.nodes[index].code & (LEVEL_MASK | LEVEL_LIST)) != 0
    return count


@cython.cclass
class PackedForest:
    """If the trees fit the layout, pack each of them once, on any thread, before a walk."""

    def __cinit__(self, trees: object) -> None:
        self.forest, self.trees, self.owner = forest_of(trees), trees, []
        n_trees, width = self.forest.n_trees, self.forest.all.n_columns
        for index in range(n_trees):
            self.largest = max(self.largest, tree_at(cython.address(self.forest), index).size)
        if self.forest.all.fallback != cython.NULL or 2 * (width + 1) > 1 << COLUMN_BITS:
            return
        if self.largest > 1 << (32 - COLUMN_BITS):
            return
        self.gap_offset = 1 << bit_length(width)
        self.last_codes, self.is_packed = (
            new_ints(self.owner, width),
            new_octets(self.owner, n_trees),
        )
        self.bit_starts = cython.cast(cython.pointer[i64], scratch(self.owner, n_trees + 1, 8))
        owner = []
        counts = new_ints(owner, cython.cast(i64, n_trees) * width)
        found = new_ints(owner, self.largest)
        with cython.nogil:
            for feature in range(width):
                self.last_codes[feature] = ORDERED
            for index in range(n_trees):
                tree = tree_at(cython.address(self.forest), index)
                for i in range(list_level_splits(cython.address(tree), found)):
                    node = tree.nodes + found[i]
                    feature = feature_of(node)
                    counts[cython.cast(i64, index) * width + feature] += 1
                    last = last_code(node, tree.pool)
                    self.last_codes[feature] = max(self.last_codes[feature], last)
        highest = max([self.last_codes[feature] for feature in range(width)])
        if highest >= MOST_CODES:
            return
        if highest != ORDERED:
            self.levels = BITS_IN_KEYS if highest < 30 else BITS_APART
        for index in range(n_trees if self.levels == BITS_APART else 0):
            size: i64 = 1  # the first byte is clear, and serves every other node
            for feature in range(width):
                count: i64 = counts[cython.cast(i64, index) * width + feature]
                size += count * bytes_for(self.last_codes[feature])
            if size >= 1 << 27:
                return
            self.bit_starts[index + 1] = self.bit_starts[index] + size
        n_nodes = self.forest.starts[n_trees]
        if self.bit_starts[n_trees] > MOST_BYTES_A_NODE * n_nodes:
            return
        self.bits = new_octets(self.owner, self.bit_starts[n_trees])
        self.nodes = cython.cast(cython.pointer[Packed], scratch(self.owner, n_nodes, 8))
        self.fits = True

    def __init__(self, trees: object) -> None:
        """All is done in __cinit__, which cannot be skipped or repeated."""

    def pack(self, start: i32, stop: i32) -> bool:
        """False if one of these trees has a split that keys cannot stand for."""
        require(self.fits and 0 <= start <= stop <= self.forest.n_trees, "trees that fit")
        owner = []
        found = new_ints(owner, self.largest)
        is_regular: cython.bint = True
        with cython.nogil:
            for index in range(start, stop):
                if not self.is_packed[index]:
                    self.is_packed[index] = pack_tree(self, index, found)
                is_regular &= self.is_packed[index]
        return is_regular


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def pack_tree(into: PackedForest, index: i32, found: cython.pointer[i32]) -> cython.bint:
    tree = tree_at(cython.address(into.forest), index)
    packed, last_codes = into.nodes + into.forest.starts[index], into.last_codes
    gap_offset: u32 = into.gap_offset
    irregular: u32 = 0
    for i in range(tree.size):
        node = tree.nodes[i]
        feature = feature_of(cython.address(node))
        is_ordered: u32 = node.code & (SPLIT | LEVEL_MASK | LEVEL_LIST) == SPLIT
        threshold = node.payload.threshold
        irregular |= is_ordered & ((threshold != threshold) | (last_codes[feature] != ORDERED))
        gaps_go_right: u32 = is_ordered & (node.code // MISSING_RIGHT)
        column: u32 = feature + (node.code & SPLIT) + gap_offset * gaps_go_right
        link: u32 = cython.cast(u32, node.child) << COLUMN_BITS | column
        packed[i] = Packed(key_of(threshold) | 1, link)
    bits = into.bits + into.bit_starts[index]
    used: i32 = 1
    for i in range(list_level_splits(cython.address(tree), found)):
        split = tree.nodes + found[i]
        last = last_codes[feature_of(split)]
        if into.levels == BITS_IN_KEYS:
            packed[found[i]].key = sides_as_key(split, tree.pool, last)
        else:
            write_sides(split, tree.pool, last, bits + used)
            packed[found[i]].key = 8 * (used + FIRST_BYTE)
            used += bytes_for(last)
    return not irregular
