# Ask for memory before it is needed. Any address is safe, since nothing is read.

cdef extern from * nogil:
    void prefetch "__builtin_prefetch" (void* address)

cdef enum:
    CACHE_LINE = 64
