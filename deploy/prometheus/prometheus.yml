# The host names are those of the Compose file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: rngwatch
    # Name every replica. One that service discovery drops would vanish without an alert.
    static_configs:
      - targets: ["rngwatch:19790"]
    # For a daemon with tls_cert and password_file:
    # scheme: https
    # basic_auth: {username: prometheus, password_file: /etc/prometheus/rngwatch-password}
