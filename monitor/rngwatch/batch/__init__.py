"""Work that ends in a result: checking files, burn-in, and their reports."""
