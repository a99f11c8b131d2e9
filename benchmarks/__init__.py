"""Benchmarks that compare edgeclf with the stock converters. See docs/benchmarks.md."""
