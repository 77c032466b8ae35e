"""Alarms, sent to webhooks, MQTT topics, and chat and paging services."""
