"""DetermineSIPType: what a SIP would do to its asset, and whether a person must be asked."""
