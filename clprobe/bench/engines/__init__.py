"""A plan in, a capture out: starting the two engines, and hearing from them."""
