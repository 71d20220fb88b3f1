"""A short record from which a fresh conversation can take over the work."""
