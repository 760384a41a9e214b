"""One module for each kind of result, turning it into a Page."""
