"""One module of rules and one of answers for each API."""
