"""The network that scores each candidate from its features, and fitting it to a stream."""
