"""One model over several machines: shards hold the events, and a front end runs the queries."""
