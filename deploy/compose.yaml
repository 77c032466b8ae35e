# rngwatch with a broker, Prometheus, Alertmanager and Grafana. docs/deploy.md says how to start it.
name: rngwatch

x-service: &service
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {core: 0}

services:
  rngwatch:
    <<: *service
    build: {context: .., dockerfile: deploy/Dockerfile}
    depends_on: [mosquitto]
    environment:
      WATCH_PASSWORD: ${WATCH_PASSWORD:?choose the password with which rngwatch reads the broker}
    ports: ["127.0.0.1:19790:19790"]
    volumes:
      # The folder, since a mounted file keeps its old text when an editor replaces it.
      - ./compose/rngwatch:/etc/rngwatch:ro
      - rngwatch-state:/var/lib/rngwatch
      - rngwatch-cache:/var/cache/rngwatch
    # Equal limits leave no swap, where the bits would reach a disk.
    mem_limit: 3g
    memswap_limit: 3g
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:19790/-/ready')"]
      start_period: 2m

  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    entrypoint: [sh, /mosquitto/config/start.sh]
    environment:
      WATCH_PASSWORD: ${WATCH_PASSWORD:?}
      DEVICE_PASSWORD: ${DEVICE_PASSWORD:?choose the password with which devices publish}
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["./compose/mosquitto:/mosquitto/config:ro"]
    mem_limit: 1g
    memswap_limit: 1g

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    ports: ["127.0.0.1:9093:9093"]
    volumes:
      - ./prometheus:/etc/alertmanager:ro
      - alertmanager:/alertmanager

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose the password of Grafana's user admin}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/rngwatch.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/rngwatch.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/rngwatch.yml:ro
      - ./grafana/rngwatch.json:/etc/grafana/dashboards/rngwatch.json:ro
      - grafana:/var/lib/grafana

volumes:
  rngwatch-state:
  rngwatch-cache:
  prometheus:
  alertmanager:
  grafana:
