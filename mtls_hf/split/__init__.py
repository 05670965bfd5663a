"""Splits raw text into sentences and words."""
