"""Functions and models whose oracle is PyTorch eager, for the benchmarks and test/e2e."""
