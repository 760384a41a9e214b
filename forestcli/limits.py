"""The largest inputs accepted. docs/reading-data.md states them for users."""

MAX_COLUMNS = 100_000
MAX_LEVELS = 1_000_000
MAX_CLASSES = 1_000
MAX_RECORD_BYTES = 16 << 20
MAX_TRAINING_ROWS = 50_000_000  # the kernels' sorts hold a rank in 26 bits
MAX_MAGNITUDE = 1e50  # of targets and weights, whose products are squared
MIN_TARGET_RANGE = 1e-100  # its square must not round to 0
MAX_COUNT = 10**9  # of any size given as an option; the kernels hold it in 32 bits
