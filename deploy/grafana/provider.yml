apiVersion: 1
providers:
  - name: rngwatch
    type: file
    options:
      path: /etc/grafana/dashboards
