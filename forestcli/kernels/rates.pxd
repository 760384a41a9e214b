from forestcli.kernels.buffers cimport f64
from forestcli.kernels.search cimport Cut, Keys, Search

cdef f64 search_rates(Search* search, Keys keys, Cut* cut) noexcept nogil
cdef f64 search_level_rates(Search* search, Keys keys) noexcept nogil
