"""edgeclf beside the stock converters. See docs/benchmarks.md."""
