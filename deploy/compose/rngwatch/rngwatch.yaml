# After a change: docker compose exec rngwatch sh -c 'kill -HUP 1'
sources:
  - url: mqtt://mosquitto:1883/rng/#
    username: rngwatch
    password_env: WATCH_PASSWORD
    client_id: rngwatch  # the broker queues messages, in memory, while rngwatch restarts
limits:
  total_buffer: 512MiB  # so that a flood and 2,000 streams fit in the container's memory

# Name the devices that you expect, so that one which never speaks raises an alarm.
#streams: [rng/first, rng/second]
