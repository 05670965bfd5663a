"""Tags a sharded `datasets` corpus on several processes or machines, into one JSON Lines file for each shard.

accelerate launch --multi_gpu --num_processes 2 examples/tag_corpus.py my-tagger CORPUS OUTPUT   # on CPUs too

CORPUS is a Hub dataset, or a folder of Parquet or JSON Lines files, with a document in each row. OUTPUT must be a
folder that all machines share. After an interruption, the same command goes on with the shards that are unfinished.
"""

import argparse
import json
from pathlib import Path

import torch
from accelerate import PartialState
from datasets import load_dataset

import mtls_hf

parser = argparse.ArgumentParser()
parser.add_argument("model", help="a checkpoint or an export")
parser.add_argument("corpus")
parser.add_argument("output", type=Path)
parser.add_argument("--split", default="train")
parser.add_argument("--text-column", default="text")
options = parser.parse_args()

state = PartialState(cpu=not torch.accelerator.is_available())
tagger = mtls_hf.Tagger.from_pretrained(options.model)
corpus = load_dataset(options.corpus, split=options.split, streaming=True)
options.output.mkdir(parents=True, exist_ok=True)

# Whole shards are dealt out, so no document is repeated to even out the shares.
for shard in range(state.process_index, corpus.num_shards, state.num_processes):
    finished = options.output / f"{shard:05}-of-{corpus.num_shards:05}.jsonl"
    if finished.exists():
        continue
    with (unfinished := finished.with_suffix(".partial")).open("w", encoding="utf-8") as file:
        for document in corpus.shard(corpus.num_shards, shard):
            sentences = tagger.annotate(document[options.text_column] or "")
            tagged = [{"words": sentence.words, **sentence.fields} for sentence in sentences]
            print(json.dumps(document | {"sentences": tagged}, ensure_ascii=False, default=str), file=file)
    unfinished.replace(finished)
    print(f"Process {state.process_index} has finished {finished.name}.")
