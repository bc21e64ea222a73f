"""A delivery of many items, and what is checked before any of them is loaded."""
