from forestcli.kernels.buffers cimport u64
from forestcli.kernels.search cimport Cut, Keys, Search

cdef u64* sorted_rows(Search* search, Keys keys) noexcept nogil
cdef bint search_numeric(Search* search, Keys keys, Cut* best) noexcept nogil
