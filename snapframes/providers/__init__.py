"""Asking a model through its provider's SDK. Nothing here runs, and no SDK loads, unless a caller asks for a model."""
