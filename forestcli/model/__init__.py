"""Node arrays, models, prediction on arrays, the file format and the store."""
