"""Histories with questions about them.

Recorded answers are graded against questions made again from a seed. Any change in this folder that alters what a seed
gives needs a new `suite.SUITE_VERSION`.
"""
