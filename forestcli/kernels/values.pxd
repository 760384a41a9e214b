from forestcli.kernels.buffers cimport f64
from forestcli.kernels.route cimport Tree

cdef void fill_values(Tree* tree, f64* values) noexcept nogil
