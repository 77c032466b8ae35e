# A fleet that publishes JSON such as {"seq": 7, "data": "5ca3d7c3"}, each device on its own topic.

budget: 100 years at 20 Mbit/s  # one false alarm, at the whole fleet's rate

sources:
  - url: mqtt://localhost:1883/rng/#
    client_id: rngwatch  # the broker queues messages during a restart; one id for each daemon
    field: data
    sequence_field: seq  # tells the network's repeats from a generator's
    # If devices share a topic:
    #device_field: serial
    # A login, and TLS with the broker's own authority:
    #username: rngwatch
    #password_file: password
    #ca_file: ca.pem

streams:
  # A name is expected to speak, so a device that never does raises an alarm.
  rng/gate-1:
  rng/gate-2: {min_rate: 1 kbit/s}
  # A pattern only gives settings.
  rng/battery-*: {silence_timeout: 1h}
