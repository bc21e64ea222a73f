"""Measurements. `docs/performance.md` holds the figures and says how they are taken."""
