"""A policy is data: when a pass starts, what it leaves as it came, and which strategies it tries."""
