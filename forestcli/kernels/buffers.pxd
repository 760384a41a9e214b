# Number types, and raw access to numpy arrays. Pointers stay valid while the caller holds the array.
# Memoryviews would do the same, but triple the build time and cannot be struct members.

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_FORMAT, Py_buffer, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport realloc

ctypedef double f64
ctypedef int8_t i8
ctypedef uint8_t u8
ctypedef int32_t i32
ctypedef uint32_t u32
ctypedef int64_t i64
ctypedef uint64_t u64


cdef inline void* data_of(object array, Py_ssize_t itemsize, bint floating) except? NULL:
    """The first item of a contiguous array; NULL for None or an empty one."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT)
    cdef char* code = view.format + (view.format[0] in b"@=")
    cdef bint fits = code[0] == ord("d") if floating else code[0] in b"?bBiIlLqQ"
    fits = fits and view.itemsize == itemsize and (view.len == 0 or <size_t>view.buf % itemsize == 0)
    cdef void* start = view.buf if view.len else NULL
    PyBuffer_Release(&view)
    if not fits:
        raise TypeError("a kernel was given an array of the wrong type, byte order or alignment")
    return start


cdef inline f64* doubles(object array) except? NULL:
    return <f64*>data_of(array, 8, True)


cdef inline i64* longs(object array) except? NULL:
    return <i64*>data_of(array, 8, False)


cdef inline i32* ints(object array) except? NULL:
    return <i32*>data_of(array, 4, False)


cdef inline u8* octets(object array) except? NULL:
    return <u8*>data_of(array, 1, False)


cdef inline void* scratch(list owner, i64 count, i64 itemsize) except NULL:
    """Zeroed memory that lives as long as owner. Pages cost nothing until they are touched."""
    import numpy
    array = numpy.zeros(count * itemsize // 8 + 16, numpy.int64)
    owner.append(array)
    # Start on a cache line, so that threads never share one.
    return <void*>((<size_t>longs(array) + 63) & ~(<size_t>63))


cdef inline f64* new_doubles(list owner, i64 count) except NULL:
    return <f64*>scratch(owner, count, sizeof(f64))


cdef inline i32* new_ints(list owner, i64 count) except NULL:
    return <i32*>scratch(owner, count, sizeof(i32))


cdef inline u8* new_octets(list owner, i64 count) except NULL:
    return <u8*>scratch(owner, count, sizeof(u8))


cdef struct Pool:
    f64* items
    i64 size
    i64 capacity
    bint exhausted


cdef inline bint reserve(Pool* pool, i64 extra) noexcept nogil:
    """Make room for extra more items; on failure mark the pool exhausted."""
    cdef i64 capacity = 2 * (pool.size + extra)
    cdef f64* grown = NULL
    if pool.size + extra <= pool.capacity:
        return True
    if pool.size + extra < 0x7FFFFFFF:
        grown = <f64*>realloc(pool.items, capacity * sizeof(f64))
    if grown == NULL:
        pool.exhausted = True
        return False
    pool.items, pool.capacity = grown, capacity
    return True


cdef inline void push(Pool* pool, f64 item) noexcept nogil:
    pool.items[pool.size] = item
    pool.size += 1


cdef inline object copied(const void* start, i64 count, i64 itemsize, object dtype):
    import numpy
    return numpy.frombuffer((<const char*>start)[: count * itemsize], dtype)


cdef inline f64 squared(f64 number) noexcept nogil:
    return number * number
