from forestcli.kernels.buffers cimport i32
from forestcli.kernels.cart_state cimport Cart

cdef i32 add_surrogates(Cart* cart, i32 primary) noexcept nogil
