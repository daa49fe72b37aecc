# Kafka and Redis on loopback, with no data kept. scripts/with-servers picks free ports;
# `docker compose up --wait` alone uses 9092 and 6379.
services:
  kafka:
    image: apache/kafka:4.2.0
    ports:
      - "127.0.0.1:${KAFKA_PORT:-9092}:9092"
    # The same settings as scripts/kafka-broker: the tests of retention and compaction rely on them.
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: 1
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: CLIENT://:9092,CONTROLLER://localhost:9093,INTERNAL://localhost:9094
      KAFKA_ADVERTISED_LISTENERS: CLIENT://127.0.0.1:${KAFKA_PORT:-9092},INTERNAL://localhost:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_CLEANER_BACKOFF_MS: 500
      KAFKA_LOG_RETENTION_CHECK_INTERVAL_MS: 1000
      KAFKA_LOG_INITIAL_TASK_DELAY_MS: 1000
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9094", --list]
      interval: 5s
      timeout: 30s
      retries: 20

  redis:
    image: redis:8
    command: [redis-server, --save, ""]
    ports:
      - "127.0.0.1:${REDIS_PORT:-6379}:6379"
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
