"""Models that other libraries fitted: read without running anything, and made to read raw rows."""
