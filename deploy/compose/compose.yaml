# Intershot with each part in a container. docs/deployment.md says what goes in ./etc.
# All use the host's network, since MDSplus's multicast events do not cross Docker's bridge.
# Only the proxy listens beyond loopback.
name: intershot

x-service: &service
  network_mode: host
  restart: unless-stopped
  logging: {driver: local}

x-part: &part
  <<: *service
  build: {context: ../.., dockerfile: deploy/compose/Dockerfile}
  init: true
  stop_grace_period: 1m
  volumes:
    - ./etc:/etc/intershot:ro
    - home:/var/lib/intershot
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web: {<<: *part, command: [up, web]}
  listener: {<<: *part, command: [up, listener]}
  dispatcher: {<<: *part, command: [up, dispatcher]}
  airflow: {<<: *part, command: [up, airflow]}
  worker: {<<: *part, command: [up, airflow-worker]}

  postgres:
    <<: *service
    image: postgres:17
    command: [postgres, -c, listen_addresses=127.0.0.1, -c, max_connections=400]
    environment:
      POSTGRES_USER: intershot
      POSTGRES_PASSWORD_FILE: /run/secrets/database
      # The image would otherwise trust every connection from loopback, which here is the whole host's.
      POSTGRES_INITDB_ARGS: --auth-host=scram-sha-256
    secrets: [database]
    configs: [{source: airflow-database, target: /docker-entrypoint-initdb.d/airflow.sql}]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1], interval: 2s, retries: 60}

  redis:
    <<: *service
    image: redis:7
    # The password goes in by standard input, since arguments show in the host's process list.
    command: [sh, -c, 'echo "requirepass $$(cat /run/secrets/redis)" | redis-server - --bind 127.0.0.1 --save ""']
    user: "1000"
    secrets: [redis]

  proxy:
    <<: *service
    image: caddy:2
    environment:
      WEB_URL: ${WEB_URL:?set it to web.url}
      AIRFLOW_URL: ${AIRFLOW_URL:?set it to airflow.public_url}
    volumes:
      - ../Caddyfile:/etc/caddy/Caddyfile:ro
      - ./etc/tls:/etc/intershot/tls:ro

configs:
  airflow-database: {content: CREATE DATABASE intershot_airflow;}

secrets:
  database: {file: ./etc/secrets/database}
  redis: {file: ./etc/secrets/redis}

volumes:
  home:
  postgres:
