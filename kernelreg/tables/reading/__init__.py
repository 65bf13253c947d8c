"""From the bytes of a data file to a table of cells."""
