"""Learn species from a few named insects, and measure whether their names can be trusted."""
