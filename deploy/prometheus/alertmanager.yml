route:
  receiver: on-call
  # A broker that fails silences a whole fleet, which should be one message.
  group_by: [alertname, instance, severity]
  group_wait: 10s
  group_interval: 1m
  repeat_interval: 4h

receivers:
  - name: on-call
    # Nobody is told until you add a receiver: this one, or email_configs, pagerduty_configs, ...
    #webhook_configs:
    #  - url: https://hooks.example.com/rngwatch
