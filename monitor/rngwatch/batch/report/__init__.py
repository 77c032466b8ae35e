"""The report on a batch of units or files, as HTML, JSON, CSV and JUnit XML."""
