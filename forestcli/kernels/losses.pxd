# The losses that boosting lowers, one for each link. learn/boost/losses.py chooses among them.

from libc.math cimport exp

from forestcli.kernels.buffers cimport f64, i32, i64

cdef enum:
    SQUARED = 0
    POISSON = 1
    LOGISTIC = 2
    SOFTMAX = 3

cdef struct Loss:
    i32 kind
    i32 n_margins
    i64 n_rows
    f64* targets
    f64* margins  # (margins, rows)
    f64* means  # the same after the link: the mean of what each margin predicts

cdef struct Derivatives:
    f64 gradient  # downhill
    f64 hessian


cdef inline void apply_softmax(Loss* loss) noexcept nogil:
    cdef i64 row, k, n = loss.n_rows
    cdef f64 top, total
    for row in range(n):
        top, total = loss.margins[row], 0
        for k in range(loss.n_margins):
            top = max(top, loss.margins[k * n + row])
        for k in range(loss.n_margins):
            loss.means[k * n + row] = exp(loss.margins[k * n + row] - top)
            total += loss.means[k * n + row]
        total = 1 / total
        for k in range(loss.n_margins):
            loss.means[k * n + row] *= total


cdef inline void apply_link(Loss* loss) noexcept nogil:
    """Bring the means up to date. With squared error they are the margins themselves."""
    cdef i64 row
    if loss.kind == SQUARED:
        loss.means = loss.margins
    elif loss.kind == POISSON:
        for row in range(loss.n_rows):
            loss.means[row] = exp(min(loss.margins[row], 150))
    elif loss.kind == LOGISTIC:
        for row in range(loss.n_rows):
            loss.means[row] = 1 / (1 + exp(-loss.margins[row]))
    else:
        apply_softmax(loss)


cdef inline Derivatives derivatives(Loss loss, i64 margin, i64 row) noexcept nogil:
    """For a row of weight 1. Every link is canonical, so the gradient is the residual."""
    cdef f64 mean = loss.means[margin * loss.n_rows + row], target = loss.targets[row]
    if loss.kind == SQUARED:
        return Derivatives(target - mean, 1)
    if loss.kind == POISSON:
        return Derivatives(target - mean, mean)
    if loss.kind == SOFTMAX:
        target = <i32>(target == margin)
    return Derivatives(target - mean, mean * (1 - mean))
