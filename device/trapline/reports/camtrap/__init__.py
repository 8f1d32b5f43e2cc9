"""Export a trap's records as a Camera Trap Data Package (Camtrap DP)."""
