# What the two walks of a forest share: which trees go together, and when a vote is decided.

from forestcli.kernels.buffers cimport f64, i32, i64
from forestcli.kernels.route cimport Forest

cdef enum:
    MOST_GROUPED = 16


cdef inline i32 group_end(Forest* forest, i32 first, i64 most_nodes) noexcept nogil:
    """Small trees are taken several at a time, so that rows are fetched once for all of them."""
    cdef i32 last = first + 1, limit = min(first + MOST_GROUPED, forest.n_trees)
    while last < limit and forest.starts[last + 1] - forest.starts[first] <= most_nodes:
        last += 1
    return last


cdef inline bint is_open(f64* votes, f64* class_weights, i64 n_classes, f64 votes_left) noexcept nogil:
    """Whether a second class could still draw level with the leader."""
    cdef f64 lead = 0.0
    cdef i32 rivals = 0
    cdef i64 label
    for label in range(n_classes):
        lead = max(lead, votes[label] * class_weights[label])
    for label in range(n_classes):
        rivals += (votes[label] + votes_left) * class_weights[label] >= lead * (1 - 1e-9)
    return rivals > 1
