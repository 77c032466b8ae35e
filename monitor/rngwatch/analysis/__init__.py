"""From bits to alarms. It has no I/O and no clock."""
