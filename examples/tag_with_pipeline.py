"""Tags raw text, with character offsets.

python examples/tag_with_pipeline.py my-tagger "ⲁϥⲥⲱⲧⲙ ⲉⲡⲛⲟⲩⲧⲉ ."
"""

import argparse

from transformers import pipeline

import mtls_hf  # noqa: F401 (registers the model)

parser = argparse.ArgumentParser()
parser.add_argument("model")
parser.add_argument("text")
options = parser.parse_args()

tagger = pipeline("token-classification", model=options.model, aggregation_strategy="simple")
for result in tagger(options.text):
    print(result["start"], result["end"], result["word"], result["entity_group"], sep="\t")
