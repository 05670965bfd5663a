"""Trains and scores the cells of the accuracy benchmark. docs/accuracy.md has the method.

python -m benchmarks.experiments.accuracy DATA WORK --task pos --language tam cop

A cell that has a record is skipped, and an interrupted training resumes from WORK. Without options it trains the
default on every language of both tasks, which takes several hours on two cores.
"""

import argparse
import json
import time
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mtls_hf
from benchmarks.corpora import (
    current_commit,
    few_sentences,
    peak_megabytes,
    percent,
    read_split,
    record_once,
    score_varied,
    score_words,
    show_training_messages,
    split_path,
)
from benchmarks.grid import (
    DEFAULT,
    FEW_SENTENCES,
    LANGUAGES,
    NO_CONTEXT,
    ON_XLM_R,
    RECORDS,
    SETTINGS,
    SYSTEMS,
    Cell,
    cells,
    is_plain_backbone,
)


def tag_by_rule(word: str) -> str:
    """The floor that needs no training."""
    kinds = {unicodedata.category(letter)[0] for letter in word}
    return "PUNCT" if kinds <= {"P", "S"} else "NUM" if kinds <= {"N", "P"} else "NOUN"


def budget(train: list[mtls_hf.Sentence], system: str) -> dict[str, int]:
    """To compare, these systems get the steps that `--no-context` takes by default.

    Where that chooses to draw split words, a plain backbone gets as many positions instead.
    """
    if not ((is_plain := is_plain_backbone(system)) or system in (ON_XLM_R, "glyph", "12-layers")):
        return {}
    pieces = {"max_word_pieces": mtls_hf.MTLSConfig.max_word_pieces} if is_plain else {}
    plan = mtls_hf.finetune(train=train, output="", dry_run=True, **SYSTEMS[NO_CONTEXT], **pieces)
    return {"max_steps": plan["steps"], "batch_size": plan["batch_size"]}


class Runner:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work

    def once(self, name: str, train: Callable[..., dict[str, Any]], /, **options: Any) -> tuple[Path, dict[str, Any]]:
        """A model's folder and its record, with the commit that trained it. Several cells may share it."""
        folder, note = self.work / name, self.work / f"{name}.json"
        started, processor_started = time.monotonic(), time.process_time()
        record = train(output=folder, **options)  # at once if it has finished, and refused if its options have changed
        if not note.exists():
            whole_run = {"all_seconds": round(time.monotonic() - started), "peak_megabytes": peak_megabytes()}
            whole_run["processor_seconds"] = round(time.process_time() - processor_started)
            note.write_text(json.dumps({"commit": current_commit()} | whole_run))
        record.pop("baseline", None)  # the lookup has records of its own
        return folder, json.loads(note.read_bytes()) | record

    def tagger(self, cell: Cell) -> tuple[Path, dict[str, Any]]:
        task, setting, system, language, seed = cell
        if setting in FEW_SENTENCES:
            few, start = few_sentences(read_split(self.data, task, language, "train"), cell), SYSTEMS[system]
            if is_plain_backbone(system):
                start = {"model": self.tagger(cell._replace(setting="zero-shot"))[0]}
            return self.once(cell.name, mtls_hf.finetune, train=few, seed=seed, **start, **budget(few, system))

        language = "eng" if setting == "zero-shot" else language
        options, pretraining = SYSTEMS[system] | budget(read_split(self.data, task, language, "train"), system), None
        if "pretraining" in options:
            start = {name: options.pop(name) for name in ("backbone", "preset")} | options.pop("pretraining")
            text = split_path(self.data, "pos", "eng", "train")
            options["model"], pretraining = self.once(system, mtls_hf.pretrain, text=text, **start)
        files = {split: split_path(self.data, task, language, split) for split in ("train", "dev")}
        name = Cell(task, "fine-tune", system, language, seed).name
        folder, record = self.once(name, mtls_hf.finetune, seed=seed, **files, **options)
        return folder, record | ({"pretraining": pretraining} if pretraining else {})

    def run(self, cell: Cell) -> dict[str, Any]:
        folder, training = self.tagger(cell)
        test = read_split(self.data, cell.task, cell.language, "test")
        tagger = mtls_hf.Tagger.from_pretrained(folder)
        if cell.setting == "varied":
            scores = score_varied(tagger.tag, test, tagger.head)
        else:
            train = (
                read_split(self.data, cell.task, cell.language, "train") if cell[:2] == ("ner", "fine-tune") else None
            )
            scores = score_words(tagger.tag, test, tagger.head, train)
            if cell.task == "pos":
                by_rule = [list(map(tag_by_rule, sentence.words)) for sentence in test]
                scores["rule"] = percent(tagger.heads[0], [sentence.tags for sentence in test], by_rule)
        size = sum(parameter.numel() for parameter in tagger.model.mtls.embeddings.parameters())
        about = {"commit": current_commit(), "settings": SYSTEMS[cell.system], "embedding_parameters": size}
        about["megabytes"] = round(sum(file.stat().st_size for file in folder.iterdir()) / 1e6)
        return cell._asdict() | scores | about | {"training": training}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds <task>/<language>/{train,dev,test}.*")
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--task", nargs="+", choices=list(LANGUAGES), default=list(LANGUAGES))
    parser.add_argument("--setting", nargs="+", choices=SETTINGS, default=["fine-tune"])
    parser.add_argument("--system", nargs="+", choices=list(SYSTEMS), default=[DEFAULT])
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
        record_once(options.records / f"{cell.name}.json", lambda cell=cell: runner.run(cell))


if __name__ == "__main__":
    show_training_messages()
    main()
