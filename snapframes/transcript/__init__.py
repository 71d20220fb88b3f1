"""The one neutral form of a history, whatever format it came in."""
