from forestcli.kernels.buffers cimport f64, i32
from forestcli.kernels.cart_state cimport Cart

cdef i32 add_primaries(Cart* cart, f64 gain_unit) noexcept nogil
