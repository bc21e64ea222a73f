"""The public site: an application of its own, which has a reading room for the public and no other way in."""
