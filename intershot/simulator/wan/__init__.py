"""A wide-area network between two network namespaces, for tests, benchmarks and the demo."""
