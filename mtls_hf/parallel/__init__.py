"""Translations: word links, labels that are carried across them, and search."""
