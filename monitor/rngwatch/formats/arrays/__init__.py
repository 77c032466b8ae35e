"""Arrays, read by value: each element is one sample, whatever its type in memory."""
