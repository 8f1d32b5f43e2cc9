"""The pages of cards without a camera."""
