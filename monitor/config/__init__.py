"""What the daemon is told to do, from a YAML file and the command line."""
