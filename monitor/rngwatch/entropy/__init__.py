"""Entropy estimates: nearest neighbours, CTW code length and min-entropy."""
