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
