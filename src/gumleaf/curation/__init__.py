"""What staff decide about an asset: its collection, audience, restrictions and deletion."""
