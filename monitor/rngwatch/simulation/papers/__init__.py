"""The experiments of the two papers that rngwatch builds on."""
