"""Sum over the rows that rules match, with each term's rows held as bits."""

import cython
import numpy as np
from cython.cimports.forestcli.kernels.bits import lowest_bit
from cython.cimports.forestcli.kernels.buffers import (
    doubles,
    f64,
    i32,
    i64,
    ints,
    longs,
    new_doubles,
    scratch,
    u64,
)
from cython.cimports.forestcli.kernels.checks import (
    indices,
    long_indices,
    require,
    shaped,
    writable,
)
from cython.cimports.libc.string import memcpy, memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def intersect(
    bitsets: cython.pointer[u64],
    n_words: i64,
    terms: cython.pointer[i32],
    n_terms: i64,
    matched: cython.pointer[u64],
) -> cython.void:
    memcpy(matched, bitsets + terms[0] * n_words, n_words * 8)
    for term in range(1, n_terms):
        bits: cython.pointer[u64] = bitsets + terms[term] * n_words
        for word in range(n_words if terms[term] else 0):
            matched[word] &= bits[word]


@cython.cfunc
@cython.exceptval(check=True)
def bits_for(term_bits: np.ndarray, n_rows: i64) -> cython.pointer[u64]:
    shaped(term_bits, (len(term_bits), (n_rows + 63) // 64))
    bitsets = cython.cast(cython.pointer[u64], longs(term_bits))
    if n_rows % 64:
        require(not (term_bits[:, -1] >> (n_rows % 64)).any(), "no bits past the last row")
    return bitsets


def add_matched(
    term_bits: np.ndarray,
    rules: np.ndarray,
    groups: np.ndarray,
    amounts: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add amounts[row] to totals[rule, groups[row]] for each match. Term 0 matches every row."""
    n_words: i64 = term_bits.shape[1]
    n_rules: i64 = len(rules)
    n_terms: i64 = rules.shape[1]
    n_groups: i64 = totals.shape[1]
    width: i64 = totals.shape[2]
    n_rows: i64 = len(groups)
    require(n_terms > 0 and width > 0, "a term and an amount")
    bitsets = bits_for(term_bits, n_rows)
    terms = indices(rules, (n_rules, n_terms), len(term_bits), "term")
    group_of = indices(groups, (n_rows,), n_groups, "group")
    added = doubles(shaped(amounts, (n_rows, width)))
    sums = doubles(writable(totals, (n_rules, n_groups, width)))
    owner: list = []
    matched = cython.cast(cython.pointer[u64], scratch(owner, n_words, 8))
    with cython.nogil:
        for rule in range(n_rules if n_rows else 0):
            intersect(bitsets, n_words, terms + rule * n_terms, n_terms, matched)
            for word in range(n_words):
                bits: u64 = matched[word]
                while bits:
                    row: i64 = 64 * word + lowest_bit(bits)
                    out: cython.pointer[f64] = sums + (rule * n_groups + group_of[row]) * width
                    if width == 2:  # the search's case, as one instruction
                        weight, amount = added[2 * row], added[2 * row + 1]
                        out[0], out[1] = out[0] + weight, out[1] + amount
                    else:
                        for i in range(width):
                            out[i] += added[row * width + i]
                    bits &= bits - 1


def insertion_gains(
    term_bits: np.ndarray,
    rules: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    group_labels: np.ndarray,
    place_starts: np.ndarray,
    n_classes: i64,
) -> np.ndarray:
    """The weight that a list gets right by putting each rule before each place, as (rules, places).

    A group is the rows of one class at one place, and groups are numbered place by place. Only
    those that have rows are listed, so the cost does not grow with places times classes.
    """
    n_words: i64 = term_bits.shape[1]
    n_rules: i64 = len(rules)
    n_terms: i64 = rules.shape[1]
    n_groups: i64 = len(group_labels)
    n_places: i64 = len(place_starts) - 1
    n_rows: i64 = len(groups)
    require(n_terms > 0 and n_rows > 0 and n_places > 0, "a term, a row and a place")
    bitsets = bits_for(term_bits, n_rows)
    terms = indices(rules, (n_rules, n_terms), len(term_bits), "term")
    group_of = indices(groups, (n_rows,), n_groups, "group")
    labels = indices(group_labels, (n_groups,), n_classes, "class")
    starts = long_indices(place_starts, n_places + 1, n_groups + 1, "start")
    added = doubles(shaped(weights, (n_rows,)))
    by_group, result = np.bincount(groups, weights, n_groups), np.zeros((n_rules, n_places))
    totals, gains, owner = doubles(by_group), doubles(result), []
    matched = cython.cast(cython.pointer[u64], scratch(owner, n_words, 8))
    taken, by_class = new_doubles(owner, n_groups), new_doubles(owner, n_classes)
    with cython.nogil:
        for rule in range(n_rules):
            memset(taken, 0, n_groups * 8)
            memset(by_class, 0, n_classes * 8)
            intersect(bitsets, n_words, terms + rule * n_terms, n_terms, matched)
            for word in range(n_words):
                bits: u64 = matched[word]
                while bits:
                    row: i64 = 64 * word + lowest_bit(bits)
                    taken[group_of[row]] += added[row]
                    bits &= bits - 1
            # A rule takes its rows from every later place, so both sums run from the end.
            won: f64 = 0
            lost: f64 = 0
            for place in range(n_places - 1, -1, -1):
                before: f64 = 0
                after: f64 = 0
                for group in range(starts[place], starts[place + 1]):
                    by_class[labels[group]] += taken[group]
                    won = max(won, by_class[labels[group]])
                    before = max(before, totals[group])
                    after = max(after, totals[group] - taken[group])
                lost += before - after
                gains[rule * n_places + place] = won - lost
    return result


def bin_totals(
    bins: np.ndarray, chosen: np.ndarray, amounts: np.ndarray, n_bins: i64
) -> np.ndarray:
    """Sum the chosen rows' amounts in each of their bins; bins is (rows, features)."""
    result = np.zeros(n_bins)
    n: i64 = len(chosen)
    width: i64 = bins.shape[1]
    bin_of, rows = ints(shaped(bins, (len(bins), width))), long_indices(chosen, n, len(bins), "row")
    added, sums = doubles(shaped(amounts, (len(bins),))), doubles(result)
    with cython.nogil:
        for i in range(n):
            row, amount = bin_of + rows[i] * width, added[rows[i]]
            for feature in range(width):
                if cython.cast(u64, row[feature]) >= cython.cast(u64, n_bins):
                    raise IndexError("a bin is out of range")
                sums[row[feature]] += amount
    return result
