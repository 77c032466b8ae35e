"""The judge: from predictors' tallies to alarms, under one false-alarm budget."""
