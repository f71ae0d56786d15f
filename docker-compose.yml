# docker compose up                  the service on simulated cameras, with Redis, Prometheus and Grafana
# docker compose --profile gpu up    the same on an NVIDIA GPU
#
# Tokens and passwords are made at the first start. To see one:
# docker compose run --rm --entrypoint cat secrets /secrets/write-token/value    (or read-token, grafana, redis)
name: ferrosight

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: { driver: local }
  depends_on:
    secrets: { condition: service_completed_successfully }

x-ferrosight: &ferrosight
  <<: *hardened
  hostname: ferrosight
  read_only: true
  tmpfs: [/tmp]
  networks:
    default: { aliases: [ferrosight] }
  ports:
    - 127.0.0.1:8000:8000
    - 127.0.0.1:5020:5020
    - 127.0.0.1:4840:4840
  volumes:
    - ./deploy/docker/plant.toml:/etc/ferrosight/plant.toml:ro
    - ./deploy/rules-european.toml:/etc/ferrosight/rules-european.toml:ro
    - data:/var/lib/ferrosight
    - read-token:/secrets/read-token:ro
    - write-token:/secrets/write-token:ro
    - redis-password:/secrets/redis:ro

services:
  secrets:
    image: python:3.14-slim-bookworm
    network_mode: none
    entrypoint: [python3, /make_secrets.py, /secrets/read-token, /secrets/write-token, /secrets/redis, /secrets/grafana]
    volumes:
      - ./deploy/docker/make_secrets.py:/make_secrets.py:ro
      - read-token:/secrets/read-token
      - write-token:/secrets/write-token
      - redis-password:/secrets/redis
      - grafana-password:/secrets/grafana

  ferrosight:
    <<: *ferrosight
    profiles: [cpu]
    build: { context: ., target: cpu }

  ferrosight-gpu:
    <<: *ferrosight
    profiles: [gpu]
    build: { context: ., target: cuda }
    command: [serve, /etc/ferrosight/plant.toml, --device, cuda]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  redis:
    <<: *hardened
    image: redis:7.2-alpine
    user: redis
    # Nothing is saved: the service fills the streams again from its history.
    command: [sh, -c, 'echo "requirepass $$(cat /secrets/redis/value)" | redis-server - --save ""']
    init: true
    ports: [127.0.0.1:6379:6379]
    volumes: [redis-password:/secrets/redis:ro]

  prometheus:
    <<: *hardened
    image: prom/prometheus:v2.53.4
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.time=90d]
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
      - read-token:/secrets/read-token:ro

  grafana:
    <<: *hardened
    image: grafana/grafana:12.3.0
    ports: [127.0.0.1:3000:3000]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/value
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - grafana-password:/secrets/grafana:ro

volumes:
  data:
  prometheus:
  grafana:
  read-token:
  write-token:
  redis-password:
  grafana-password:
