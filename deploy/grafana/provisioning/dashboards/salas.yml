apiVersion: 1
providers:
  - name: salas
    type: file
    options:
      path: /etc/grafana/dashboards
