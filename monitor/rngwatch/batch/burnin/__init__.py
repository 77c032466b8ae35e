"""Burn-in: the daemon watches a tray of units to a plan, and each gets a verdict."""
