from forestcli.kernels.buffers cimport f64, i32, i64
from forestcli.kernels.route cimport Tree

# Each node's classes in rising order, with their shares, and its split's gain.
cdef struct Shares:
    i64* starts
    i32* lengths
    i32* labels
    f64* values
    f64* gains

cdef bint are_sparse(Tree* tree) noexcept nogil
cdef Shares shares_of(Tree* tree, list owner) except *


cdef inline i64 place_of(Shares* shares, i64 node, i32 label) noexcept nogil:
    """Where the node's first class from label on is listed, or else the end of its list."""
    cdef i64 place = shares.starts[node], length = shares.lengths[node], half
    while length > 1:
        half = length >> 1
        place += half * (shares.labels[place + half - 1] < label)
        length -= half
    return place + (shares.labels[place] < label)


cdef inline f64 share_of(Shares* shares, i64 node, i32 label) noexcept nogil:
    cdef i64 place = place_of(shares, node, label)
    if place < shares.starts[node] + shares.lengths[node] and shares.labels[place] == label:
        return shares.values[place]
    return 0
