"""What looks inside files. Files are untrusted, so all of it runs in the helper processes of `pool.py`."""
