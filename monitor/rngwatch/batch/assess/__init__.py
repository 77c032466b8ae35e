"""`rngwatch assess`: from captures of raw noise to a claim."""
