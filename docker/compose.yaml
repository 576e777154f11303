# Apache Kafka, the service, and a replay of MovieLens 100K, which it downloads from GroupLens:
#   TRUSTREAM_API_KEY=... docker compose -f docker/compose.yaml up --build
name: trustream

x-trustream: &trustream
  build:
    context: ..
    dockerfile: docker/Dockerfile
  depends_on:
    topic:
      condition: service_completed_successfully

services:
  kafka:
    image: &kafka apache/kafka:4.3.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --list
      interval: 10s
      start_period: 1m

  topic:
    image: *kafka
    command: >-
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists
      --topic ratings --partitions 3 --config cleanup.policy=compact
    depends_on:
      kafka:
        condition: service_healthy

  service:
    <<: *trustream
    restart: unless-stopped
    read_only: true
    tmpfs: /tmp
    command: serve --state /state --host 0.0.0.0 --kafka kafka:9092 --topic ratings
    environment:
      TRUSTREAM_API_KEY: ${TRUSTREAM_API_KEY:?choose an API key}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - state:/state
    stop_grace_period: 30s
    healthcheck:
      test: python -c "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"
      interval: 10s
      start_period: 3m

  replay:
    <<: *trustream
    command: replay ml-100k --kafka kafka:9092 --topic ratings --rate 500

volumes:
  kafka:
  state:
