"""Lists of URLs as people and sites keep them."""
