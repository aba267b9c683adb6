"""One module a benchmark. Each has run(), which yields the rows of its results."""
