"""JSON: its records, and which of their fields is the data."""
