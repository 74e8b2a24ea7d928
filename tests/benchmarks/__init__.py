"""Benchmarks: `tox -e bench`. docs/speed.md describes them."""
