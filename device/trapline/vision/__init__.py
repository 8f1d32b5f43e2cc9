"""Photo in, insects out."""
