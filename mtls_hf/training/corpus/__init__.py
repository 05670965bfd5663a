"""What a tagger learns from: labelled sentences, word lists and model-made labels."""
