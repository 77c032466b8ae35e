"""Alarms, sent to webhooks and MQTT topics."""
