"""Events: their schema, file readers, data sets, a generator, replay and the Kafka producer."""
