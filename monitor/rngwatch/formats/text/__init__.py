"""Text in, digits or bytes out: finds the data in each line, and reads it."""
