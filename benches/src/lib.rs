//! Benchmarks beside other tools.
