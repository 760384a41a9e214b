from forestcli.kernels.search cimport Cut, Keys, Search

cdef void search_unweighted_classes(Search* search, Keys keys, Cut* cut) noexcept nogil
