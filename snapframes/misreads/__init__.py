"""Checks what a model wrote in a tool call against the text of the frames that it read. It calls no model."""
