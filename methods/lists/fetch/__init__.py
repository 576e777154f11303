"""The only stage that reads the state: in a few bounded rounds, into a `Sample`."""
