"""The Python API, which `rngwatch` exports and the commands call."""
