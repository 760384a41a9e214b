"""Send many rows down a packed forest, eight at a time.

A tile holds the keys of eight rows, column by column, so that a row's whole state is one register.
"""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.bits import bit_length
from cython.cimports.forestcli.kernels.buffers import doubles, f64, i32, i64, ints, u8, u32, u64
from cython.cimports.forestcli.kernels.cache import CACHE_LINE, prefetch
from cython.cimports.forestcli.kernels.checks import optional, require
from cython.cimports.forestcli.kernels.pack import PackedForest
from cython.cimports.forestcli.kernels.packed import (
    BITS_APART,
    BITS_IN_KEYS,
    COLUMN_BITS,
    FIRST_BYTE,
    NO_LEVELS,
    ORDERED,
    TILE,
    Packed,
    expect,
    key_of,
)
from cython.cimports.forestcli.kernels.route import (
    Tree,
    add_value,
    feature_of,
    forest_side,
    n_outputs,
    rows_for,
    tree_at,
)
from cython.cimports.forestcli.kernels.votes import group_end, is_open

RUN = cython.declare(i64, 64)  # rows that walk a tree before its values are added
CACHED_NODES = cython.declare(i64, 30_000)
# The rows that are still open. order has the place in the table of each, and sums their totals.
# If the table has no gaps, column_mask leaves out gap_offset, and tiles have one column a feature.
Rows = cython.struct(
    table=cython.pointer[f64],
    keys=cython.pointer[u32],
    width=i64,
    order=cython.pointer[i32],
    sums=cython.pointer[f64],
    n=i64,
    tiles=cython.pointer[u32],
    tile_size=i64,
    column_mask=u32,
)
# One tree, and one tile of rows.
Walk = cython.struct(
    tree=cython.pointer[Tree],
    nodes=cython.pointer[Packed],
    bits=cython.pointer[u8],
    rows=cython.pointer[Rows],
    start=i64,
    tile=cython.pointer[u32],
    column_mask=u32,
    columns_read=u32,
)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill_keys(packed: PackedForest, rows: cython.pointer[Rows]) -> cython.bint:
    """Returns whether there are gaps. In an ordered feature, their key is 0."""
    table, keys, width = rows.table, rows.keys, rows.width
    gaps: u32 = 0
    stop: i64 = 0
    while stop < rows.n * width:
        start, stop = stop, min(stop + RUN * width, rows.n * width)
        for i in range(start, stop):
            is_gap: u32 = table[i] != table[i]
            keys[i] = key_of(table[i]) & (is_gap - 1)
            gaps |= is_gap
        for feature in range(packed.forest.all.n_columns):
            last = packed.last_codes[feature]
            cell: i64 = start + feature
            while last != ORDERED and cell < stop:
                code: f64 = table[cell]
                known: u32 = cython.cast(i32, code) if 0 <= code < last else last
                known += code != code
                if packed.levels == BITS_IN_KEYS:
                    known = cython.cast(u32, 2) << known
                keys[cell] = known
                cell += width
    return gaps


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def fill_tiles(packed: PackedForest, rows: cython.pointer[Rows]) -> cython.void:
    """The last row fills any room that is left."""
    n_features: i64 = packed.forest.all.n_columns
    offset: i64 = rows.column_mask & packed.gap_offset
    for start in range(0, rows.n, 8):
        tile = rows.tiles + start // TILE * rows.tile_size
        for lane in range(TILE):
            ahead = rows.keys + rows.width * rows.order[min(start + lane + 2 * TILE, rows.n - 1)]
            prefetch(ahead)
            prefetch(ahead + n_features - 1)
            keys = rows.keys + rows.width * rows.order[min(start + lane, rows.n - 1)]
            tile[lane] = 0
            for feature in range(n_features):
                tile[TILE * (feature + 1) + lane] = keys[feature]
        if offset:
            for i in range(TILE, TILE * (n_features + 1)):
                tile[TILE * offset + i] = tile[i] - 2 * (tile[i] == 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def break_tie(tree: cython.pointer[Tree], index: u64, rows: cython.pointer[Rows], i: i64) -> u32:
    row = rows.table + rows.width * rows.order[min(i, rows.n - 1)]
    node = tree.nodes + index
    return node.child + forest_side(node, cython.NULL, row[feature_of(node)], 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def step(walk: cython.pointer[Walk], levels: i32, index: u64, lane: i64) -> u64:
    key, link = walk.nodes[index].key, walk.nodes[index].link
    column: u64 = link & walk.column_mask
    walk.columns_read |= column
    x = walk.tile[TILE * column + lane]
    if levels == BITS_IN_KEYS:
        # Flipping the row's bit raises a level split's key if that bit was clear.
        x ^= key & ((key & 1) - 1)
    if expect(x == key, False):
        return break_tie(walk.tree, index, walk.rows, walk.start + lane)
    child: u32 = (link >> COLUMN_BITS) + (x > key)
    if levels == BITS_APART:
        place: u32 = (key + x - 8 * FIRST_BYTE) & ((key & 1) - 1)
        child += (cython.cast(u32, walk.bits[place >> 3]) >> (place & 7)) & 1
    return child


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def walk_tile(
    walk: cython.pointer[Walk], levels: i32, most_steps: i64, ends: cython.pointer[i32]
) -> cython.void:
    """levels is a constant. The lanes are spelt out, so that they stay in registers."""
    a: u64 = 0
    b = c = d = e = f = g = h = a
    for _ in range(most_steps):
        walk.columns_read = 0
        a = step(walk, levels, a, 0)
        b = step(walk, levels, b, 1)
        c = step(walk, levels, c, 2)
        d = step(walk, levels, d, 3)
        e = step(walk, levels, e, 4)
        f = step(walk, levels, f, 5)
        g = step(walk, levels, g, 6)
        h = step(walk, levels, h, 7)
        if not walk.columns_read:
            break
    ends[0], ends[1], ends[2], ends[3], ends[4], ends[5], ends[6], ends[7] = a, b, c, d, e, f, g, h


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def walk_run(
    packed: PackedForest,
    index: i32,
    rows: cython.pointer[Rows],
    start: i64,
    most_steps: i64,
    ends: cython.pointer[i32],
) -> cython.void:
    """Where RUN rows from start get to in one tree."""
    tree = tree_at(cython.address(packed.forest), index)
    nodes, bits = packed.nodes + packed.forest.starts[index], packed.bits + packed.bit_starts[index]
    tile = rows.tiles + start // TILE * rows.tile_size
    walk = Walk(cython.address(tree), nodes, bits, rows, start, tile, rows.column_mask, 0)
    while walk.start < min(start + RUN, rows.n):
        if packed.levels == BITS_APART:
            walk_tile(cython.address(walk), BITS_APART, most_steps, ends)
        elif packed.levels == BITS_IN_KEYS:
            walk_tile(cython.address(walk), BITS_IN_KEYS, most_steps, ends)
        else:
            walk_tile(cython.address(walk), NO_LEVELS, most_steps, ends)
        for lane in range(TILE):
            prefetch(tree.nodes + ends[lane])
        walk.start += TILE
        walk.tile += rows.tile_size
        ends += TILE


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def sort_rows(
    packed: PackedForest,
    rows: cython.pointer[Rows],
    ends: cython.pointer[i32],
    places: cython.pointer[i32],
) -> cython.void:
    """Neighbours in the first tree share many nodes of the others, and end at like depths."""
    size: i64 = packed.forest.starts[1]
    shift: i32 = max(bit_length(size) - bit_length(rows.n) + 1, 0)
    start: i64 = 0
    while start < rows.n:
        walk_run(packed, 0, rows, start, bit_length(rows.n) + 2, ends + start)
        start += RUN
    for row in range(rows.n):
        places[(ends[row] >> shift) + 1] += 1
    for bucket in range(size >> shift):
        places[bucket + 1] += places[bucket]
    for row in range(rows.n):
        rows.order[places[ends[row] >> shift]] = row
        places[ends[row] >> shift] += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def add_group(
    packed: PackedForest, first: i32, last: i32, rows: cython.pointer[Rows]
) -> cython.void:
    """Meanwhile the next group is fetched, since eight rows cannot hide the wait for memory."""
    forest = cython.address(packed.forest)
    ends = cython.declare(i32[64])
    outputs: i64 = n_outputs(cython.address(forest.all))
    ahead, end = forest.starts[last], forest.starts[last]
    if last < forest.n_trees:
        end = forest.starts[group_end(forest, last, CACHED_NODES)]
    share: i64 = min((end - ahead) * RUN // rows.n + 1, 32 * RUN)
    start: i64 = 0
    while start < rows.n:
        stop: i64 = min(ahead + share, end)
        while ahead < stop:
            prefetch(packed.nodes + ahead)
            ahead += CACHE_LINE // 8
        for index in range(first, last):
            tree = tree_at(forest, index)
            walk_run(packed, index, rows, start, tree.size, ends)
            for i in range(min(RUN, rows.n - start)):
                add_value(cython.address(tree), ends[i], rows.sums + (start + i) * outputs)
        start += RUN


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def close_rows(
    rows: cython.pointer[Rows],
    totals: cython.pointer[f64],
    outputs: i64,
    class_weights: cython.pointer[f64],
    votes_left: f64,
) -> cython.void:
    """Move the sums of rows that are decided to their places in totals."""
    kept: i64 = 0
    for i in range(rows.n):
        sums, place = rows.sums + i * outputs, totals + rows.order[i] * outputs
        if votes_left and is_open(sums, class_weights, outputs, votes_left):
            place, rows.order[kept] = rows.sums + kept * outputs, rows.order[i]
            kept += 1
        for output in range(outputs):
            place[output] = sums[output]
    rows.n = kept


def tiled_values(packed: PackedForest, table: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """As summed_values in predict.py."""
    require(packed is not None and packed.fits, "a packed forest")
    forest = cython.address(packed.forest)
    for index in range(forest.n_trees):
        require(packed.is_packed[index], "every tree packed")
    values = rows_for(cython.address(forest.all), table)
    n: i64 = len(table)
    outputs: i64 = n_outputs(cython.address(forest.all))
    class_weights = doubles(optional(weights, (forest.all.n_classes,)))
    result, sums = np.empty((n, outputs)), np.zeros((n, outputs))
    keys, order = np.empty(table.shape, np.int32), np.arange(n, dtype=np.int32)
    work = np.zeros((2, n + RUN), np.int32)
    totals, ends, places = doubles(result), ints(work[0]), ints(work[1])
    rows = Rows(
        values,
        cython.cast(cython.pointer[u32], ints(keys)),
        table.shape[1],
        ints(order),
        doubles(sums),
        n,
        cython.NULL,
        0,
        0,
    )
    if n == 0:
        return result
    with cython.nogil:
        gap_offset: i32 = packed.gap_offset if fill_keys(packed, cython.address(rows)) else 0
    rows.column_mask = gap_offset | (packed.gap_offset - 1)
    rows.tile_size = TILE * (gap_offset + forest.all.n_columns + 1)
    tiles = np.empty((n // TILE + 1, rows.tile_size), np.int32)
    rows.tiles = cython.cast(cython.pointer[u32], ints(tiles))
    done: i32 = 0
    next_count: i32 = forest.n_trees // 2 + 1
    with cython.nogil:
        fill_tiles(packed, cython.address(rows))
        sort_rows(packed, cython.address(rows), ends, places)
        fill_tiles(packed, cython.address(rows))
        while done < forest.n_trees and rows.n:
            last = group_end(forest, done, CACHED_NODES)
            add_group(packed, done, last, cython.address(rows))
            done, votes_left = last, forest.n_trees - last
            if not votes_left or (class_weights != cython.NULL and done >= next_count):
                close_rows(cython.address(rows), totals, outputs, class_weights, votes_left)
                fill_tiles(packed, cython.address(rows))
                next_count = done + max(forest.n_trees // 16, 6)
    return result
