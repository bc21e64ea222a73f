"""The desk: pages for people, and an HTTP API for other systems. Both only call `Archive`."""
