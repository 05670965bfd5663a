"""Draws words as patches of pixels."""
