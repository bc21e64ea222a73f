"""The parts of `benchmarks/operations.py`: the archives that it builds, what it does in each, and by which ways."""
