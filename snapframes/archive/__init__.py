"""Where the originals, the sealed segments and the log of passes are kept, and how text is got back."""
