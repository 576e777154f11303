"""What the default prediction reads of the state: in a few bounded rounds, into a `PairSample`."""
