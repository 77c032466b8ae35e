"""Every setting, its units, and how YAML gives it."""
