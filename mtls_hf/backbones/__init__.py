"""The encoders that a model is built on: which there are, how they load, and which suits a text."""
