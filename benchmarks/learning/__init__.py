"""How many requests it takes to read all of an application, and how clean its index is."""
