"""Trains readers, taggers and splitters."""
