"""Made-up streams for demos, tests and benchmarks."""
