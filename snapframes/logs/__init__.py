"""Files that agents save, read into transcripts."""
