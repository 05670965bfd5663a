"""Measures what can be done with a translation and no labels. docs/results/translations.md has the method.

python -m tools.build_ready_models DATA/world WORK/rebuilding --only fast --leave-out cop wol --output WORK/without
python -m benchmarks.experiments.translations DATA WORK --task parsing --language tam wol

DATA holds alignment/, bitext/, retrieval/, treebanks/, world/ and ner/. A language that the ready
models have seen starts from the small one in WORK/without. A run that has a record is skipped.
"""

import argparse
import csv
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

import mtls_hf
from benchmarks.corpora import (
    current_commit,
    few_sentences,
    percent,
    read_split,
    record_once,
    score_words,
    show_training_messages,
)
from benchmarks.experiments.accuracy import Runner, tag_by_rule
from benchmarks.grid import DEFAULT, TRANSLATION_RECORDS, Cell
from benchmarks.peers import fast_align
from mtls_hf.commands.align import count_links, link_scores
from mtls_hf.data.formats.bitexts import Pair, parse_links, read_bitext
from mtls_hf.evaluation.scoring import field_scores
from mtls_hf.ready import shipped
from mtls_hf.text.fields import ENTITY_ATTRIBUTE
from mtls_hf.translation.sentence_encoders import SentenceEncoder, open_encoder

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NEED_SPLITTING = ("cop",)  # its Bible has no spaces between the treebank's words
HELD_OUT_BOOK = "ACT."
LANGUAGES = {
    "alignment": "eng-fra ron-eng jpn-eng zho-eng eng-bul eng-est eng-rus".split(),
    "parsing": "cop wol tam eus".split(),
    "gold": "cop wol".split(),
    "ner": ["tam"],
    "search": "cop wol".split(),
    "ridge": "cop wol".split(),
    "tatoeba": "amh ara ell hin kat khm kor rus tam uig vie yid yue".split(),
}
_KNOWN_VECTORS: dict[str, np.ndarray] = {}  # every language has the same English verses


def published(file: Path, key: str, name: str, value: str, **wanted: str) -> dict[str, float]:
    with file.open(encoding="utf-8", newline="") as stream:
        rows = [row for row in csv.DictReader(stream) if row[key] == name and wanted.items() <= row.items()]
    return {row["system"]: float(row[value]) for row in rows}


def alignment(runner: Runner, pair: str, split: str) -> dict[str, Any]:
    """Every aligner learns from the scored pairs alone."""
    file, tally = runner.data / "alignment" / pair / f"{split}.tsv.gz", Counter[str]()
    default = mtls_hf.align(file, gold=True)
    methods = {"statistical", "encoder", "combined"} - {default["method"]}
    scores = {method: mtls_hf.align(file, gold=True, method=method)["aer"] for method in sorted(methods)}
    pairs = list(read_bitext(file))
    words = [tuple(list(filter(None, side.split(" "))) for side in one[:2]) for one in pairs]
    for one, sides, links in zip(pairs, words, fast_align.align(words), strict=True):
        tally += count_links(links, *parse_links(one, tuple(map(len, sides))))
    scores |= {default["method"]: default["aer"], "fast_align's method": link_scores(tally)["aer"]}
    peers = published(file.parent.parent / "published.csv", "pair", pair, "score", metric="AER (%)")
    return {"score": default["aer"], "method": default["method"], "scores": scores, "published": peers}


@contextmanager
def _unseen(runner: Runner, language: str) -> Iterator[bool]:
    """Whether the small ready model is replaced by one without the language. The large one still labels English."""
    if not (is_seen := language in shipped.ShippedModel(fast=True).packs.languages):
        yield False
        return
    without = runner.work / "without"
    if language in shipped.ShippedModel(True, without).packs.languages:
        raise SystemExit(f"The model in {without} has seen {language}.")
    for name in "backbone", shipped.SHARED:
        shutil.copytree(shipped.DATA / name, without / "backbone", dirs_exist_ok=True)
    with patch.object(shipped, "DATA", without):
        yield is_seen


def _treebank(runner: Runner, language: str, split: str) -> Path:
    folder = next(path for name in ("treebanks", "world/unseen") if (path := runner.data / name / language).is_dir())
    return folder / f"{split}.conllu.gz"


def _adapted(runner: Runner, name: str, language: str, **options: Any) -> tuple[Path, dict[str, Any]]:
    options |= {"split_like": _treebank(runner, language, "train")} if language in NEED_SPLITTING else {}
    bitext = runner.data / "bitext" / f"{language}.tsv.gz"
    return runner.once(f"translation_{name}_{language}", mtls_hf.adapt, bitext=bitext, **options)


def parsing(runner: Runner, language: str, split: str) -> dict[str, Any]:
    scored = mtls_hf.read_labelled(_treebank(runner, language, split), fields="all")
    with _unseen(runner, language) as is_rebuilt:
        model, training = _adapted(runner, "parsing", language, fields="all")
        alone = field_scores(mtls_hf.Tagger.ready(fast=is_rebuilt), scored)
        start = shipped.ShippedModel(is_rebuilt).record
    scores = field_scores(mtls_hf.Tagger.from_pretrained(model), scored)
    tags = [pair for one in scored for pair in zip(one.words, one.fields["upos"], strict=True)]
    rule = round(100 * sum(tag_by_rule(word) == tag for word, tag in tags) / len(tags), 2)
    return {"score": scores, "alone": alone, "rule": rule, "training": training, "start": start}


def gold(runner: Runner, language: str, split: str) -> dict[str, Any]:
    train, scored = (mtls_hf.read_labelled(_treebank(runner, language, own), fields="all") for own in ("train", split))
    options = {"train": few_sentences(train, Cell("pos", "10-sentences", DEFAULT, language)), "fields": "upos,deps"}
    with _unseen(runner, language) as is_rebuilt:
        model, training = _adapted(runner, "gold", language, **options)
        alone = runner.once(f"ten_{language}", mtls_hf.finetune, fast=is_rebuilt, **options)[0]
    scores = [field_scores(mtls_hf.Tagger.from_pretrained(own), scored) for own in (model, alone)]
    return {"score": scores[0], "alone": scores[1], "training": training}


def names(runner: Runner, language: str, split: str) -> dict[str, Any]:
    model, training = _adapted(runner, "ner", language, fields=ENTITY_ATTRIBUTE)
    scored, guesser = read_split(runner.data, "ner", language, split), mtls_hf.Tagger.ready()
    tagger, guesses = mtls_hf.Tagger.from_pretrained(model), guesser.annotate([one.words for one in scored])
    alone = percent(tagger.head, [one.tags for one in scored], [one.fields[ENTITY_ATTRIBUTE] for one in guesses])
    return {"score": score_words(tagger.tag, scored, tagger.head, None)["score"], "alone": alone, "training": training}


def _top_one(queries: np.ndarray, answers: np.ndarray) -> float:
    return round(100 * float(((queries @ answers.T).argmax(1) == np.arange(len(queries))).mean()), 2)


def _retrieval(encoder: SentenceEncoder, pairs: list[Pair]) -> dict[str, float]:
    english, other = (encoder.vectors([pair[side] for pair in pairs]) for side in (0, 1))
    return {"score": _top_one(other, english), "from_english": _top_one(english, other)}


def _english_vectors(texts: list[str]) -> np.ndarray:
    if new := [text for text in dict.fromkeys(texts) if text not in _KNOWN_VECTORS]:
        _KNOWN_VECTORS.update(zip(new, open_encoder(ENGLISH_ENCODER).vectors(new), strict=True))
    return np.stack([_KNOWN_VECTORS[text] for text in texts])


def _without_and_with_acts(runner: Runner, language: str) -> list[list[Pair]]:
    pairs = list(read_bitext(runner.data / "bitext" / f"{language}.tsv.gz"))
    return [[pair for pair in pairs if pair.identifier.startswith(HELD_OUT_BOOK) == held] for held in (False, True)]


def search(runner: Runner, language: str, split: str) -> dict[str, Any]:
    (train, test), file = _without_and_with_acts(runner, language), runner.work / f"without-acts-{language}.tsv"
    file.write_text("".join(f"{pair.source}\t{pair.target}\n" for pair in train), encoding="utf-8")
    model, training = runner.once(f"search_{language}", mtls_hf.pretrain, backbone=ENGLISH_ENCODER, bitext=file)
    return _retrieval(open_encoder(model), test) | {"verses": len(test), "training": training}


def ridge(runner: Runner, language: str, split: str) -> dict[str, Any]:
    """The baseline of search: ridge regression from character 3- to 5-grams onto the English vectors."""
    train, test = _without_and_with_acts(runner, language)
    known, wanted = (_english_vectors([pair.source for pair in part]) for part in (train, test))
    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True, dtype=np.float32)
    seen = ngrams.fit_transform(pair.target for pair in train)
    weights = np.linalg.solve(
        (seen @ seen.T).toarray() + 0.3 * np.eye(len(train), dtype=np.float32), known - known.mean(0)
    )
    mapped = ngrams.transform(pair.target for pair in test) @ (seen.T @ weights)
    # It gets the better of two ways: without the English vectors' mean, and with it.
    ways = [(normalize(mapped + shift), normalize(wanted - known.mean(0) + shift)) for shift in (0, known.mean(0))]
    return {"score": max(_top_one(*way) for way in ways), "from_english": max(_top_one(*way[::-1]) for way in ways)}


def tatoeba(runner: Runner, language: str, split: str) -> dict[str, Any]:
    """As `search` does without a model."""
    pairs = list(read_bitext(runner.data / "retrieval" / f"{language}.tsv.gz"))
    peers = published(runner.data / "retrieval" / "published.csv", "language", language, "accuracy")
    return _retrieval(_default_encoder(), pairs) | {"published": peers}


_default_encoder = cache(partial(open_encoder, None))
TASKS = {
    "alignment": alignment,
    "parsing": parsing,
    "gold": gold,
    "ner": names,
    "search": search,
    "ridge": ridge,
    "tatoeba": tatoeba,
}


def run(runner: Runner, task: str, language: str, split: str) -> dict[str, Any]:
    started = time.process_time()
    record = {"task": task, "language": language, "commit": current_commit()} | TASKS[task](runner, language, split)
    return record | {"processor_seconds": round(time.process_time() - started)}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--task", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--language", nargs="+", help="or pairs, for alignment")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="dev, to choose settings")
    parser.add_argument("--records", type=Path, default=TRANSLATION_RECORDS)
    options = parser.parse_args(arguments)
    for folder in (options.work, options.records):
        folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(options.data, options.work)
    for task in options.task:
        for language in options.language or LANGUAGES[task]:
            record_once(
                options.records / f"{task}_{language}.json", partial(run, runner, task, language, options.split)
            )


if __name__ == "__main__":
    show_training_messages()
    main()
