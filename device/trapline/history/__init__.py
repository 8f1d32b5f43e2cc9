"""Small pictures of a card's past, and where each catch lay in them."""
