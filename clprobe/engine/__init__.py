"""Plan or program in, capture out."""
