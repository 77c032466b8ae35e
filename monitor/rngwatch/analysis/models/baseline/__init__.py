"""Raw noise that is watched against a known-good capture."""
