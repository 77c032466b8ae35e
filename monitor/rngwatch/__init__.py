"""rngwatch: watches hardware random number generators."""
