"""A quality alarm: its explanation, and when it opens, changes and clears."""
