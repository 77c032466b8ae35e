#!/bin/sh
# Mosquitto reads passwords only from a file of hashes, so make one from the environment.
set -eu
umask 077
printf 'rngwatch:%s\ndevice:%s\n' "$WATCH_PASSWORD" "$DEVICE_PASSWORD" >/tmp/mosquitto-passwords
mosquitto_passwd -U /tmp/mosquitto-passwords
exec mosquitto -c /mosquitto/config/mosquitto.conf
