global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: ferrosight
    authorization:
      credentials_file: /secrets/read-token/value
    static_configs:
      - targets: [ferrosight:8000]
