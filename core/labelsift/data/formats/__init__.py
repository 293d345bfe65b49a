"""One module for each file format: it reads a table, and writes it back with edits."""
