"""Faulty generators, and the papers' experiments."""
