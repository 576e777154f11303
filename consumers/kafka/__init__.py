"""Following a Kafka topic: a process that reads and decodes, and threads that apply and store."""
