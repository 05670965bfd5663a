"""Characters, limits, word boundaries, entity tags and sentences."""
