"""What the archive holds and is doing: its status, and its report as a page and as CSV."""
