"""Pushes a tagger to a private repository, and loads it back by name. Run `hf auth login` first.

python examples/publish_and_load.py my-tagger my-name/my-tagger
"""

import argparse

from transformers import AutoModelForTokenClassification, AutoProcessor

import mtls_hf  # noqa: F401 (registers the model; without it, pass trust_remote_code=True)

parser = argparse.ArgumentParser()
parser.add_argument("folder")
parser.add_argument("repository")
options = parser.parse_args()

AutoModelForTokenClassification.from_pretrained(options.folder).push_to_hub(options.repository, private=True)
AutoProcessor.from_pretrained(options.folder).push_to_hub(options.repository, private=True)

model = AutoModelForTokenClassification.from_pretrained(options.repository)
processor = AutoProcessor.from_pretrained(options.repository)
batch = processor([["ⲡ", "ⲛⲟⲩⲧⲉ"]], is_split_into_words=True, return_tensors="pt")
best = model(**batch).logits[0].argmax(-1)
print([model.config.id2label[best[batch.word_to_tokens(word).start].item()] for word in range(2)])
