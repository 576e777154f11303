"""Reaching Kafka: settings, clients and the producer."""
