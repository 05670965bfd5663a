"""Learns a splitter from labelled sentences: a lexicon, linear classifiers over gaps, and expansion rules."""

from mtls_hf.training.splitter.learning import train_splitter

__all__ = ["train_splitter"]
