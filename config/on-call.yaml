# Be told of alarms without Prometheus, and show the page to other machines.

sources:
  - tcp://127.0.0.1:9000

# Alarms, and notifications that are not yet delivered, outlast a restart.
state: /var/lib/rngwatch

notify:
  json_logs: true
  webhook:
    url: http://localhost:8080/rngwatch  # or url_file, if the URL is itself a secret
    #token_file: password
  mqtt: mqtt://localhost:1883/rngwatch/alarms
  # A chat or a pager. It needs rngwatch[apprise].
  #apprise: discord://1234567890/TOKEN

# Whoever reaches the listener can reset a stream, so turn these three on together.
#listen: 0.0.0.0:19790
#tls_cert: server.pem
#password_file: password
