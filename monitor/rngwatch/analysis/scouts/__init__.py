"""Scouts search past bytes for a rule, which is then bet on over later ones. One search a file."""
