"""Teaches one model all the fields of a treebank with a stock `Trainer`, and parses a text with it.

python examples/parse_with_trainer.py train.conllu my-parser "Some raw text."
"""

import argparse

from transformers import DataCollatorForTokenClassification, Trainer, TrainingArguments, set_seed

import mtls_hf

parser = argparse.ArgumentParser()
parser.add_argument("train")
parser.add_argument("output")
parser.add_argument("text")
parser.add_argument("--epochs", type=float, default=30)
options = parser.parse_args()

train = mtls_hf.read_labelled(options.train, fields="all")

set_seed(0)
model = mtls_hf.MTLSForTokenClassification.from_backbone(None, "fast", **mtls_hf.field_settings(train))
processor = mtls_hf.MTLSTokenizer.from_backbone(None, "fast")
mtls_hf.learn_splitter(processor, train)

trainer = Trainer(
    model,
    TrainingArguments(options.output, learning_rate=5e-5, num_train_epochs=options.epochs, save_strategy="no"),
    data_collator=DataCollatorForTokenClassification(processor),
    train_dataset=mtls_hf.training_examples(train, processor, model.config),
    processing_class=processor,
)
trainer.train()
trainer.save_model()

for sentence in mtls_hf.Tagger.from_pretrained(options.output).annotate(options.text):
    for row in zip(sentence.words, *sentence.fields.values(), strict=True):
        print(*row, sep="\t")
