"""What gumleaf does for Enduro: the bag that preprocessing leaves, and the download of a stored AIP."""
