"""Results as text, plots, CSV, JSON, HTML and SQL."""
