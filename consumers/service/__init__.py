"""A running service: stored state that takes events, and watches itself."""
