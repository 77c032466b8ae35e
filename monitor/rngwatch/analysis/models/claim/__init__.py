"""Raw noise that is watched against a claimed min-entropy."""
