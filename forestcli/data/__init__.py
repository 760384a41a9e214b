"""Reading files, deciding what their columns are, and encoding them as arrays."""
