"""The reading room's pages and pictures. The desk and the public site both have them."""
