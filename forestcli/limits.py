"""The largest inputs accepted. docs/reading-data.md states them for users."""

MAX_COLUMNS = 100_000
MAX_LEVELS = 1_000_000
MAX_CLASSES = 1_000
MAX_RECORD_BYTES = 16 << 20
MAX_TRAINING_ROWS = 50_000_000  # the kernels' sorts hold a rank in 26 bits
MAX_MAGNITUDE = 1e50  # of targets and weights, whose products are squared
