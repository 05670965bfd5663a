"""Uses a saved model."""
