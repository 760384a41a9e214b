# A forest at eight bytes a node, and rows at four a value. pack.py makes it; tiles.py walks it.
#
# A number's key is its float32, rounded to odd. Keys keep the numbers' order, so they settle a split
# unless they tie, and then the full node and the full row settle it.

from forestcli.kernels.bits cimport bits_of_float
from forestcli.kernels.buffers cimport f64, i32, u32

cdef extern from * nogil:
    long expect "__builtin_expect" (long value, long usual)

cdef enum:
    TILE = 8  # rows
    COLUMN_BITS = 10
    MOST_CODES = 1 << 14
    FIRST_BYTE = MOST_CODES // 8 + 1  # added to where bits start, to put that above every code
    ORDERED = -1  # in place of a last code

# A level split has a bit for the side of each code up to its feature's last, then one for gaps.
cdef enum:
    NO_LEVELS = 0
    BITS_IN_KEYS = 1  # if all fit: from bit 1, and set for left. A row's key has one bit set
    BITS_APART = 2  # set for right. The split's key says where they start, and a row's is its code

cdef struct Packed:
    # Odd for a threshold or a leaf, and even for a level split.
    u32 key
    # The left child, above the column. Column 0 is a leaf's, and holds the lowest key. A feature's is
    # its number plus 1, and plus gap_offset if gaps go right.
    u32 link


cdef inline u32 key_of(f64 number) noexcept nogil:
    cdef float rounded = <float>number
    cdef i32 bits = bits_of_float(rounded)
    cdef i32 sign = bits >> 31
    bits = ((bits & 0x7FFFFFFF) ^ sign) - sign
    return (<u32>bits + 0x80000000U - <u32>(number < rounded)) | <u32>(number != rounded)
