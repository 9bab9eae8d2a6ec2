"""Side-by-side measurements. `python -m benchmarks [name ...]` runs them and records their figures."""
