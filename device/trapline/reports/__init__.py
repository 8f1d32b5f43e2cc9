"""Read the store into days, reports and exports."""
