"""Word links, labels that are carried across them, and search."""
