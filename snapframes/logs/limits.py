"""How much one file may hold. Each limit is several times what the longest sessions reach."""

# After unpacking. A conversation of 100 million characters makes a Claude Code log of about 500 MB.
MAX_FILE_BYTES = 1 << 30
# Lines of a log, entries of a list of messages, or the blocks that they make.
MAX_RECORDS = 1_000_000
# An empty object is 3 bytes in a file and over 70 in memory, so a file's size alone does not bound its cost.
MAX_VALUES = 20_000_000
