"""Having a model summarise old blocks. It is given their text, after redaction: never frames, never reasoning."""
