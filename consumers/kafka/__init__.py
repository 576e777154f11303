"""Following Kafka topics: a process for each that reads and decodes, and threads that apply."""
