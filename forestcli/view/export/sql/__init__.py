"""A model as one SQL query, for SQLite, DuckDB or PostgreSQL."""
