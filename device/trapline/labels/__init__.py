"""Read labelled photos, as labelling tools and `trapline review` write them."""
