"""What drives a recommender: the Kafka consumer, the HTTP service and evaluation."""
