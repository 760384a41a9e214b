from forestcli.kernels.buffers cimport i32, i64, u8, u64
from forestcli.kernels.search cimport Columns, Cut, Search
from forestcli.kernels.shortlist cimport Shortlist

cdef struct Choice:
    Cut cut
    i32 feature  # -1 if none of those drawn can split
    bint has_gaps
    bint missing_right
    i32 n_levels  # 0 for an ordered feature

cdef struct Chooser:
    Search search
    i32 mtry
    u64 state
    i32* features
    bint shortlists_pay
    Shortlist shortlist
    i32* spare_keys
    # Of the chosen feature: each row's key, and for a category the node's levels and their sides.
    i32* keys
    i32* levels
    u8* side_of_level

cdef void open_chooser(Chooser* chooser, list owner, object table, object settings) except *
cdef Choice choose_split(Chooser* chooser, Columns* table) noexcept nogil
