# Bit tricks without compiler builtins: the exponent of a double counts bits, with no loop.
from libc.string cimport memcpy

from forestcli.kernels.buffers cimport f64, i32, i64, u32, u64


cdef inline u64 bits_of(f64 number) noexcept nogil:
    cdef u64 bits
    memcpy(&bits, &number, 8)
    return bits


cdef inline i32 bits_of_float(float number) noexcept nogil:
    cdef i32 bits
    memcpy(&bits, &number, 4)
    return bits


cdef inline float float_of_bits(i32 bits) noexcept nogil:
    cdef float number
    memcpy(&number, &bits, 4)
    return number


cdef inline i32 exponent_of(f64 number) noexcept nogil:
    return <i32>((bits_of(number) >> 52) & 0x7FF) - 1023


cdef inline i32 bit_length(u32 number) noexcept nogil:
    return exponent_of(number | 1) + (number != 0)


cdef inline i32 lowest_bit(u64 word) noexcept nogil:
    return exponent_of(<i64>(word & (~word + 1)))
