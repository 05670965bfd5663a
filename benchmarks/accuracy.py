"""Trains and scores the cells of the accuracy benchmark. docs/accuracy.md has the method.

python benchmarks/accuracy.py DATA WORK --task pos --language tam cop

A cell that has a record is skipped, and an interrupted training resumes from WORK. Without options it runs the paper's
whole grid for the default settings, which takes about a day on two cores.
"""

import argparse
import json
import logging
import subprocess
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import transformers
from grid import FEW_SENTENCES, LANGUAGES, NO_ENGLISH, OURS, RECORDS, SETTINGS, SYSTEMS, Cell, cells

import mtls_hf
from mtls_hf.evaluation.lookup import load_lookup
from mtls_hf.evaluation.taggers import score_from_text
from mtls_hf.training.plan import Options, make_plan
from mtls_hf.training.recipes import COMPACT
from mtls_hf.training.starting_model import BackboneStart

EXTENSIONS = {"pos": "conllu.gz", "ner": "txt.gz"}


def tag_by_rule(word: str) -> str:
    """The floor that needs no training."""
    kinds = {unicodedata.category(letter)[0] for letter in word}
    return "PUNCT" if kinds <= {"P", "S"} else "NUM" if kinds <= {"N", "P"} else "NOUN"


def current_commit() -> str:
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.check_output(describe, cwd=Path(mtls_hf.__file__).parent, text=True).strip()


def default_steps(train: list[mtls_hf.Sentence], system: str) -> int:
    """The steps that OURS takes by default on a CPU. Every system gets them on any device, so that cells compare.

    Where OURS chooses to draw split words, a plain backbone gets as many positions instead.
    """
    start = BackboneStart(SYSTEMS[OURS]["backbone"], "default", None, {})
    pieces = start.config.max_word_pieces if SYSTEMS[system].get("preset") == "plain" else None
    return make_plan(start.config, start.processor.word_tokenizer, train, Options(max_word_pieces=pieces), "cpu").steps


class Runner:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def path(self, task: str, language: str, split: str) -> Path:
        return self.data / task / language / f"{split}.{EXTENSIONS[task]}"

    def once(self, name: str, train: Callable[..., dict[str, Any]], /, **options: Any) -> tuple[Path, dict[str, Any]]:
        """A model's folder and its record, with the commit that trained it. Several cells may share it."""
        folder, note = self.work / name, self.work / f"{name}.commit"
        record = train(output=folder, **options)  # at once if it has finished, and refused if its options have changed
        if not note.exists():
            note.write_text(current_commit())
        return folder, {"commit": note.read_text()} | record

    def tagger(self, cell: Cell) -> tuple[Path, dict[str, Any]]:
        task, setting, system, language, seed = cell
        if setting == "adapted":
            english, _ = self.tagger(cell._replace(setting="zero-shot"))
            text = [sentence.words for sentence in mtls_hf.read_labelled(self.path(task, language, "train"))]
            return self.once(cell.name, mtls_hf.adapt, model=english, text=text, seed=seed)
        if setting in FEW_SENTENCES:
            train = mtls_hf.read_labelled(self.path(task, language, "train"))
            order = np.random.default_rng(seed).permutation(len(train))
            few = [train[index] for index in order[: FEW_SENTENCES[setting]]]
            budget = {
                "max_steps": default_steps(few, system),
                "batch_size": COMPACT.finetuning.batch_size,
                "seed": seed,
            }
            if system == NO_ENGLISH:
                return self.once(cell.name, mtls_hf.finetune, train=few, **SYSTEMS[system], **budget)
            english, _ = self.tagger(cell._replace(setting="zero-shot"))
            return self.once(cell.name, mtls_hf.finetune, train=few, model=english, **budget)

        language = "eng" if setting == "zero-shot" else language
        options, pretraining = dict(SYSTEMS[system]), None
        if "max_steps" not in options:
            options["max_steps"] = default_steps(mtls_hf.read_labelled(self.path(task, language, "train")), system)
        if "pretraining" in options:
            start = {name: options.pop(name) for name in ("backbone", "preset")} | options.pop("pretraining")
            text = self.path("pos", "eng", "train")
            options["model"], pretraining = self.once(system, mtls_hf.pretrain, text=text, **start)
        files = {split: self.path(task, language, split) for split in ("train", "dev")}
        name = Cell(task, "fine-tune", system, language, seed).name
        folder, record = self.once(name, mtls_hf.finetune, seed=seed, **files, **options)
        return folder, record | ({"pretraining": pretraining} if pretraining else {})

    def run(self, cell: Cell) -> dict[str, Any]:
        folder, training = self.tagger(cell)
        tagger = mtls_hf.Tagger.from_pretrained(folder, int8=cell.setting == "int8")
        test, lookup = mtls_hf.read_labelled(self.path(cell.task, cell.language, "test")), load_lookup(folder)
        if cell.setting == "from-text":
            scores = score_from_text(tagger, test, lookup)
        else:
            gold, metric = [sentence.tags for sentence in test], tagger.head.metric
            predicted = tagger.tag([sentence.words for sentence in test])
            scores = {"metric": metric, "score": tagger.head.percent(gold, predicted), "words": sum(map(len, gold))}
            if cell.setting not in ("zero-shot", "adapted"):
                scores["baseline"] = tagger.head.percent(gold, [lookup.tag(sentence.words) for sentence in test])
            if cell.task == "pos":
                scores["rule"] = tagger.head.percent(
                    gold, [list(map(tag_by_rule, sentence.words)) for sentence in test]
                )
            elif cell.setting == "fine-tune":
                seen = {tuple(s.words) for s in mtls_hf.read_labelled(self.path(cell.task, cell.language, "train"))}
                if new := [index for index, sentence in enumerate(test) if tuple(sentence.words) not in seen]:
                    scores["score_on_new"] = tagger.head.percent([gold[i] for i in new], [predicted[i] for i in new])
        size = sum(parameter.numel() for parameter in tagger.model.mtls.embeddings.parameters())
        about = {"commit": current_commit(), "settings": SYSTEMS[cell.system], "embedding_parameters": size}
        return cell._asdict() | scores | about | {"training": training}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds <task>/<language>/{train,dev,test}.*")
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--task", nargs="+", choices=list(LANGUAGES), default=list(LANGUAGES))
    parser.add_argument("--setting", nargs="+", choices=SETTINGS, default=["fine-tune", "zero-shot"])
    parser.add_argument("--system", nargs="+", choices=list(SYSTEMS), default=[OURS])
    parser.add_argument("--language", nargs="+", choices=sorted({*LANGUAGES["pos"], *LANGUAGES["ner"]}))
    parser.add_argument("--seed", nargs="+", type=int, default=[0])
    parser.add_argument("--records", type=Path, default=RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.data, options.work)
    if not (chosen := list(cells(options.task, options.setting, options.system, options.language, options.seed))):
        parser.error("no cell has this task, setting and language")
    for cell in chosen:
        if not (path := options.records / f"{cell.name}.json").exists():
            record = runner.run(cell)
            path.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
            print(cell.name, record["score"], flush=True)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mtls_hf").setLevel(logging.INFO)
    transformers.logging.disable_progress_bar()
    main()
