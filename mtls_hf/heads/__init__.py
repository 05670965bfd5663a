"""What a model predicts from its word vectors."""
