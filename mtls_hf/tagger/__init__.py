"""Opens a saved model and annotates text with it."""
