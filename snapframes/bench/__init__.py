"""Measures how much of a history a reader recalls, under each way of shrinking it."""
