"""SIPs in the archive's care, from their arrival until they are stored, held or rejected."""
