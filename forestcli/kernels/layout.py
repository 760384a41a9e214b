"""The constants of route.pxd and losses.pxd, for Python."""

import cython.cimports.forestcli.kernels.losses as losses
import cython.cimports.forestcli.kernels.route as route

SPLIT: int = route.SPLIT
MISSING_RIGHT: int = route.MISSING_RIGHT
LEVEL_MASK: int = route.LEVEL_MASK
LEVEL_LIST: int = route.LEVEL_LIST
UNSEEN_RIGHT: int = route.UNSEEN_RIGHT
FLIPPED: int = route.FLIPPED
LIST_AS_BITS: int = route.LIST_AS_BITS
FEATURE_SHIFT: int = route.FEATURE_SHIFT
LEFT: int = route.LEFT
RIGHT: int = route.RIGHT
STAY: int = route.STAY

SQUARED: int = losses.SQUARED
POISSON: int = losses.POISSON
LOGISTIC: int = losses.LOGISTIC
SOFTMAX: int = losses.SOFTMAX
