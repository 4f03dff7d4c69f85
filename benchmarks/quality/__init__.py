"""How right the extracted content is, against public data and other extractors."""
