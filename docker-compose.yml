# One machine: the game on port 9090, and on loopback Grafana (3000) and Prometheus (9091).
# Settings go into .env. See docs/compose.md.
name: salas

x-common: &common
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-health: &health
  interval: 10s
  timeout: 5s
  start_period: 60s
  start_interval: 2s

x-salas: &salas
  <<: *common
  build: ${BUILD_FOLDER:-.}
  read_only: true
  cap_drop: [ALL]
  ulimits:
    nofile: 65536
  env_file:
    - path: .env
      required: false

x-service: &service
  <<: *salas
  environment: &environment
    SALAS_ADMIN_PORT: 9100
    SALAS_AMQP_URL: ${SALAS_AMQP_URL:-amqp://salas:salas@rabbitmq:5672/}
    SALAS_REDIS_URL: ${SALAS_REDIS_URL:-redis://redis:6379}
    SALAS_DATABASE_URL: ${SALAS_DATABASE_URL-postgresql://salas:salas@postgres:5432/salas}
  stop_grace_period: 25s
  healthcheck:
    <<: *health
    test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9100/readyz')"]
  depends_on:
    rabbitmq: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  edge:
    <<: *common
    image: haproxy:3.0-alpine
    read_only: true
    cap_drop: [ALL]
    ulimits:
      nofile: 65536
    environment:
      EDGE_GATEWAYS: gateway
    ports: ["${PUBLIC_PORT:-9090}:8080"]
    volumes: ["./deploy/edge/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    # No load balancer stands in front to be waited for.
    stop_signal: SIGTERM
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:8404/healthz"]
    depends_on:
      gateway: {condition: service_healthy}

  gateway:
    <<: *service
    command: [gateway]
    scale: ${GATEWAY_REPLICAS:-2}
    environment:
      <<: *environment
      PORT: 9090
      # Docker's networks. Only the edge is published, and it overwrites X-Forwarded-For.
      SALAS_TRUSTED_PROXIES: ${SALAS_TRUSTED_PROXIES:-10.0.0.0/8,172.16.0.0/12,192.168.0.0/16}
    # So that it stops first: its last commands need a worker.
    depends_on:
      rooms: {condition: service_healthy}

  rooms:
    <<: *service
    command: [rooms]
    scale: ${ROOMS_REPLICAS:-2}

  matchmaker:
    <<: *service
    command: [matchmaker]

  timer:
    <<: *service
    command: [timer]

  loadtest:
    <<: *salas
    profiles: [loadtest]
    restart: "no"
    # The name has an address for each gateway, and the tester spreads its players over them.
    entrypoint: [salas, loadtest, "http://gateway:9090"]
    command: [--rooms=100, --duration=120, --game=mix, --matchmade=0.2, --timeouts=0.05, --reconnects=0.02]
    depends_on:
      gateway: {condition: service_healthy}

  redis:
    <<: *common
    image: redis:8.2
    command: >-
      redis-server --appendonly yes --appendfsync ${REDIS_APPENDFSYNC:-always}
      --maxmemory 1gb --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  # No service waits for it: play goes on without it.
  postgres:
    <<: *common
    image: postgres:17
    environment:
      POSTGRES_USER: salas
      POSTGRES_PASSWORD: salas
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=salas]

  # It holds nothing that has to outlive it.
  rabbitmq:
    <<: *common
    image: rabbitmq:4.2
    hostname: rabbitmq
    # A health check that ran as root could create the Erlang cookie first, and lock the server out.
    user: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: salas
      RABBITMQ_DEFAULT_PASS: salas
    healthcheck:
      <<: *health
      interval: 60s
      timeout: 20s
      test: [CMD, rabbitmq-diagnostics, -q, check_port_listener, "5672"]

  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9091:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *common
    image: grafana/grafana:12.2.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      # No account exists, so there is no password to forget to change.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/players.json
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"]

volumes:
  redis:
  postgres:
  prometheus:
