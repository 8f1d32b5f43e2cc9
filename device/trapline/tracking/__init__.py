"""Follow a card and its insects from frame to frame: pixels and boxes in, decisions out."""
