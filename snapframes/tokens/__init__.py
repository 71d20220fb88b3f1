"""Offline estimates of billed tokens."""
