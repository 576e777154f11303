"""The default ranking: a bounded search for candidates, and a small network that orders them."""
