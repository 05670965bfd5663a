"""Pre-trains the SSS embedding."""
