# What an entry point checks before it trusts a raw pointer. Each check returns its array.

from forestcli.kernels.buffers cimport doubles, f64, i32, i64, ints, longs, u32, u64


cdef inline void require(bint holds, str what) except *:
    if not holds:
        raise ValueError(f"a kernel needs {what}")


cdef inline void require_index(i64 index, i64 end, str what) except *:
    if not 0 <= index < end:
        raise IndexError(f"{what} {index} is not in the range 0 to {end - 1}")


cdef inline object shaped(object array, tuple shape):
    found = getattr(array, "shape", None)
    if found != shape:
        raise ValueError(f"a kernel needs an array of shape {shape}, not {found}")
    return array


cdef inline object optional(object array, tuple shape):
    return None if array is None else shaped(array, shape)


cdef inline object writable(object array, tuple shape):
    require(shaped(array, shape).flags.writeable, "a writable array for its results")
    return array


cdef inline i32* indices(object array, tuple shape, i64 end, str what) except? NULL:
    """The items of an int32 array, which must lie in range(end)."""
    cdef i32* items = ints(shaped(array, shape))
    cdef u32 outside = 0, limit = <u32>min(max(end, 0), <i64>0x7FFFFFFF)
    cdef i64 i, n = array.size
    for i in range(n):  # no early exit, so that it vectorises
        outside |= <u32>items[i] >= limit
    for i in range(n if outside else 0):
        require_index(items[i], limit, what)
    return items


cdef inline i64* long_indices(object array, i64 n, i64 end, str what) except? NULL:
    cdef i64* items = longs(shaped(array, (n,)))
    cdef i64 i
    for i in range(n):
        if <u64>items[i] >= <u64>end:
            require_index(items[i], end, what)
    return items


cdef inline bint is_target(f64 target, i32 n_classes) noexcept nogil:
    """A class number, or a number small enough that sums of weighted squares stay finite."""
    return 0 <= target < n_classes if n_classes else -1e60 <= target <= 1e60


cdef inline f64* weights_of(object weights, i64 n, bint may_be_zero) except? NULL:
    cdef f64* items = doubles(shaped(weights, (n,)))
    cdef i64 i
    for i in range(n):
        require(is_target(items[i], 0) and (items[i] > 0 or may_be_zero and items[i] == 0), "finite, positive weights")
    return items


cdef inline void claim(bint* is_idle) except *:
    """Take an object's working memory, until the caller sets the flag again."""
    if not is_idle[0]:
        raise RuntimeError("this kernel object is in use, used up or was never set up")
    is_idle[0] = False
