from forestcli.kernels.buffers cimport f64
from forestcli.kernels.search cimport Keys, Search

cdef f64 search_levels(Search* search, Keys keys, f64 bar, f64 level_cost) noexcept nogil
