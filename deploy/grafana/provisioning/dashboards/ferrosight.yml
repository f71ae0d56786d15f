apiVersion: 1
providers:
  - name: Ferrosight
    folder: Ferrosight
    type: file
    options: { path: /etc/grafana/dashboards }
