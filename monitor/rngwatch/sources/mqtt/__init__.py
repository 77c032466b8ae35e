"""MQTT: a stream for each topic."""
