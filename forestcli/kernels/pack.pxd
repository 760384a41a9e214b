from forestcli.kernels.buffers cimport i32, i64, u8
from forestcli.kernels.packed cimport Packed
from forestcli.kernels.route cimport Forest


cdef class PackedForest:
    cdef Forest forest
    cdef object trees
    cdef list owner
    cdef Packed* nodes
    cdef u8* bits
    cdef i64* bit_starts  # of each tree, in bytes
    cdef i32* last_codes  # of each feature: all higher ones go the same way as this one
    cdef u8* is_packed  # of each tree
    cdef i32 levels  # where the level splits' bits are
    cdef i32 gap_offset
    cdef i32 largest  # tree
    cdef readonly bint fits
