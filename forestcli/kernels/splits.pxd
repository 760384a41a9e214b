# Write a chosen split into its node, as route.pxd reads it.

from libc.string cimport memset

from forestcli.kernels.buffers cimport Pool, i32, u8, u32, u64, push, reserve
from forestcli.kernels.route cimport LEVEL_LIST, LEVEL_MASK, LIST_AS_BITS, MASK_BITS, MISSING_RIGHT, UNSEEN_RIGHT, Node, Span
from forestcli.kernels.search cimport MISSING_KEY

cdef enum:
    MOST_WORDS = 8  # of level bits; beyond this, they are used only where a list would be longer

cdef struct LevelSplit:
    i32* keys  # those at the node, ascending
    i32 n_keys
    u8* side_of_key
    u64 larger_side  # which takes all other levels, seen in training or not


cdef inline void write_mask(Node* node, LevelSplit split) noexcept nogil:
    cdef u64 mask = ~(<u64>0) * split.larger_side
    cdef i32 i
    for i in range(split.n_keys):
        mask ^= (split.side_of_key[split.keys[i]] ^ split.larger_side) << (split.keys[i] - 1)
    node.code |= LEVEL_MASK
    node.payload.mask = mask


cdef inline void write_list(Node* node, LevelSplit split, Pool* pool) noexcept nogil:
    """List the smaller child's levels."""
    cdef i32 i, key, start = <i32>pool.size
    if reserve(pool, split.n_keys):
        for i in range(split.n_keys):
            key = split.keys[i]
            if split.side_of_key[key] != split.larger_side:
                push(pool, 2 * (key - 1) + split.side_of_key[key])
    node.code |= LEVEL_LIST
    node.payload.span = Span(start, <i32>pool.size - start)


cdef inline void write_bits(Node* node, LevelSplit split, i32 n_words, Pool* pool) noexcept nogil:
    """The same list as bits, which need no search."""
    cdef u64* words
    cdef u32 level
    cdef i32 i
    node.code |= LEVEL_LIST | LIST_AS_BITS
    node.payload.span = Span(<i32>pool.size, n_words)
    if reserve(pool, n_words):
        words = <u64*>(pool.items + pool.size)
        memset(words, 0, n_words * sizeof(u64))
        pool.size += n_words
        for i in range(split.n_keys):
            level = split.keys[i] - 1
            words[level >> 6] |= (split.side_of_key[level + 1] ^ split.larger_side) << (level & 63)


cdef inline void write_levels(Node* node, LevelSplit split, i32 n_levels, Pool* pool) noexcept nogil:
    """In the form that suits a feature of n_levels."""
    cdef i32 n_words = n_levels // MASK_BITS + 1
    cdef u64 gap_side = split.larger_side
    if split.keys[0] == MISSING_KEY:
        gap_side = split.side_of_key[MISSING_KEY]
        split.keys += 1
        split.n_keys -= 1
    node.code |= MISSING_RIGHT * gap_side + UNSEEN_RIGHT * split.larger_side
    if n_words == 1:
        write_mask(node, split)
    elif n_words <= max(<i32>MOST_WORDS, split.n_keys // 4):
        write_bits(node, split, n_words, pool)
    else:
        write_list(node, split, pool)
