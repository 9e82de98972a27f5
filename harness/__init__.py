"""Drivers and mocks that the tests and the benchmarks share."""
