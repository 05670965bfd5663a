"""The usual token-classification recipe. Only `from_backbone` is new.

python examples/finetune_with_trainer.py train.conllu dev.conllu my-tagger
"""

import argparse
from functools import partial

from datasets import Dataset
from transformers import BatchEncoding, DataCollatorForTokenClassification, Trainer, TrainingArguments, set_seed

import mtls_hf

parser = argparse.ArgumentParser()
parser.add_argument("train")
parser.add_argument("dev")
parser.add_argument("output")
parser.add_argument("--backbone", default="bert-base-cased")
parser.add_argument("--layers", type=int, help="4 is enough for a script that the backbone cannot read")
parser.add_argument("--max-steps", type=int, default=600)
options = parser.parse_args()

train, dev = mtls_hf.read_labelled(options.train), mtls_hf.read_labelled(options.dev)
labels = sorted({tag for sentence in train + dev for tag in sentence.tags if tag})  # "" is not labelled

set_seed(0)
model = mtls_hf.MTLSForTokenClassification.from_backbone(
    options.backbone, layers=options.layers, id2label=dict(enumerate(labels))
)
processor = mtls_hf.MTLSTokenizer.from_backbone(options.backbone)
mtls_hf.learn_splitter(processor, train)  # optional: raw text is then split as the training data is


def encode(example: dict[str, list[str]]) -> BatchEncoding:
    """Labels the first position of each word."""
    encoded = processor(example["tokens"], is_split_into_words=True)
    word_ids = encoded.word_ids()
    encoded["labels"] = [
        -100 if word is None or word == previous else model.config.label2id.get(example["tags"][word], -100)
        for word, previous in zip(word_ids, [None, *word_ids], strict=False)
    ]
    return encoded


def as_dataset(sentences: list[mtls_hf.Sentence]) -> Dataset:
    return Dataset.from_list([{"tokens": sentence.words, "tags": sentence.tags} for sentence in sentences]).map(encode)


trainer = Trainer(
    model,
    TrainingArguments(
        options.output, learning_rate=5e-5, max_steps=options.max_steps, warmup_steps=0.1, save_strategy="no"
    ),
    data_collator=DataCollatorForTokenClassification(processor),
    train_dataset=as_dataset(train),
    eval_dataset=as_dataset(dev),
    processing_class=processor,
    compute_metrics=partial(mtls_hf.compute_metrics, id2label=model.config.id2label),
)
trainer.train()
print(trainer.evaluate())
trainer.save_model()
