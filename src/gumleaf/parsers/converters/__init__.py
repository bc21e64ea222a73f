"""Preservation copies. Each converter has `write`, which gives its tools, and `compare`, which reads both files afresh.

`compare` gives whether the copy is shown to be lossless, by the rule of `inventory.py`, and a note. Both raise Refusal.
"""
