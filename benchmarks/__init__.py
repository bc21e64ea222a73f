"""Measurements. `docs/operators/performance.md` holds the figures and says how they are taken."""
