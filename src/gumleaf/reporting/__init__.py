"""What the archive holds and is doing: its status, report, metrics, receipts, certificates and notices."""
