"""Where `rngwatch simulate` sends its bytes."""
