"""One module per command, each with a `command`. They are found by name, so adding one touches nothing else."""
