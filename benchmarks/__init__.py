"""Timings of walklab beside its peers. `python -m benchmarks [TOPIC...]` rewrites the docs."""
