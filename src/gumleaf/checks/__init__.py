"""Checks on the files of a SIP: viruses and formats."""
