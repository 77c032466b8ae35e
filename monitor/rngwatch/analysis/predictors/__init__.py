"""The predictors, one family a file."""
