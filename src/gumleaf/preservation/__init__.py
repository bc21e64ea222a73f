"""Keeping what is stored: recovery, audit and repair, rebuild."""
