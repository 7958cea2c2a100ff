# For Compose, whose DNS gives a service's name one address for each replica.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: salas
    dns_sd_configs:
      - {names: [gateway, rooms, matchmaker, timer], type: A, port: 9100, refresh_interval: 5s}

  - job_name: edge
    params:
      scope: [global, frontend, backend]
    static_configs:
      - targets: ["edge:8404"]

  - job_name: rabbitmq
    metrics_path: /metrics/detailed
    params:
      family: [queue_coarse_metrics, queue_consumer_count]
    static_configs:
      - targets: ["rabbitmq:15692"]
