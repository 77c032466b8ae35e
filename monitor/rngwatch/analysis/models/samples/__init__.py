"""Samples of 2 to 16 bits as numbers: unpacking them, summing them up, and telling of them."""
