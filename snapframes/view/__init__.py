"""One self-contained web page that shows what a pass made of a history."""
