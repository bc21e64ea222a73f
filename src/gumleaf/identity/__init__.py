"""Who someone is: accounts, tokens and passwords."""
