"""Side-by-side measurements. `python -m benchmarks [name ...]` runs them and rewrites their figures in the docs."""
