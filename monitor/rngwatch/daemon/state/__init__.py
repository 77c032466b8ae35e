"""What the daemon remembers of its streams, in memory and across restarts."""
