"""Numbers in, bits out, whatever format the numbers came in."""
