"""What someone without the package does with each kind of model. test_hub.py runs it, with `mtls_hf` hidden."""

import importlib.machinery
import pickle

import transformers
from transformers import AutoConfig, AutoTokenizer, DataCollatorForTokenClassification, Trainer, TrainingArguments

REMOTE = {"trust_remote_code": True}
LABELS = ["O", "B-NEW", "I-NEW"]


def use(name, auto_class, task, words):
    model = getattr(transformers, auto_class).from_pretrained(name, **REMOTE)
    tokenizer = pickle.loads(pickle.dumps(AutoTokenizer.from_pretrained(name, **REMOTE)))
    pipeline = transformers.pipeline(task, name, **REMOTE)
    parts = [model, model.config, tokenizer, pipeline.model, *([pipeline] if task == "ner" else [])]
    packages = sorted({type(part).__module__.partition(".")[0] for part in parts})
    assert importlib.machinery.PathFinder.find_spec(packages[0])  # as a newly started worker looks for it
    return {
        "packages": packages,
        "outputs": model(**tokenizer([words], is_split_into_words=True, return_tensors="pt"))[0].tolist(),
        "answers": pipeline(" ".join(words)),
        "trained": train_as_run_ner_does(name, words),
    }


def train_as_run_ner_does(name, words):
    transformers.set_seed(0)
    config = AutoConfig.from_pretrained(name, num_labels=len(LABELS), finetuning_task="ner", **REMOTE)
    tokenizer = AutoTokenizer.from_pretrained(name, use_fast=True, **REMOTE)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        name, config=config, ignore_mismatched_sizes=True, **REMOTE
    )
    model.config.label2id = {label: index for index, label in enumerate(LABELS)}
    model.config.id2label = dict(enumerate(LABELS))
    example = tokenizer(words, is_split_into_words=True, truncation=True)
    example["labels"] = [-100 if word is None else 1 for word in example.word_ids()]

    trainer = Trainer(
        model,
        TrainingArguments("trained", max_steps=20, learning_rate=1e-3, save_strategy="no", use_cpu=True),
        DataCollatorForTokenClassification(tokenizer),
        train_dataset=[example],
        processing_class=tokenizer,
    )
    trainer.train()
    trainer.save_model()
    (tagged,) = transformers.pipeline("ner", "trained", **REMOTE)([words], is_split_into_words=True)
    return [word["entity"] for word in tagged]
