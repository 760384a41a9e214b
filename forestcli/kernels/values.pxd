from forestcli.kernels.buffers cimport f64, i32
from forestcli.kernels.route cimport Tree

cdef void fill_values(Tree* tree, f64* values) noexcept nogil
cdef void fill_parents(Tree* tree, i32* parents) noexcept nogil
cdef i32 edge_above(Tree* tree, i32* parents, i32 node, i32 feature, i32 other) noexcept nogil
