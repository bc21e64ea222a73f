"""What the archive tells other systems. Notices for people are in `reporting/notices.py`."""
