from forestcli.kernels.search cimport Cut, Keys, Search

cdef bint search_numeric(Search* search, Keys keys, Cut* best) noexcept nogil
