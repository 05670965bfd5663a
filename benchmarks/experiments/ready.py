"""Scores the ready models in languages that they have not seen, alone and as the start of a few sentences.

python -m benchmarks.experiments.ready DATA WORK --part guesses names languages crf few-sentences

DATA holds free/, unseen/ and names/unseen/, with a folder for each language. The scores in the models' own languages
are written by tools/build_ready_models.py. A part that has a record is skipped.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

import mtls_hf
from benchmarks.corpora import current_commit, record_once
from benchmarks.grid import READY_RECORDS
from mtls_hf.data.surface import surface_text
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.running_text import split_anew
from mtls_hf.evaluation.scoring import scores_of
from mtls_hf.heads.comparison import Comparison
from mtls_hf.heads.several import for_heads
from mtls_hf.tagger.choosing import UnknownLanguageError, open_taggers
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence

# Settings were chosen on these, so the others are reported apart.
TUNING_LANGUAGES = "apu bej ceb ctn est glg gwi hun mdf naq ori ruc sms tpn xnr yrl".split()
TUNING_NAMES = ["deu", "hau", "kin"]
FEW_SENTENCE_LANGUAGES = "tam mlt eus urd akk abk sjo quc".split()
SCORED_WORDS = 1000
TEXT_WORDS, MOST_TEXTS = 50, 20


def first_words(sentences: list[Sentence], words: int) -> list[Sentence]:
    return sentences[: np.searchsorted(np.cumsum([len(one.words) for one in sentences]), words) + 1]


def read(folder: Path, split: str = "test") -> list[Sentence]:
    return mtls_hf.read_labelled(folder, split=split, fields="all")


def text_of(sentences: list[Sentence], tagger: Any) -> str:
    return " ".join(surface_text(one, tagger.characters) for one in sentences)


def score(tagger: Tagger, gold: list[Sentence], with_text: bool = False) -> tuple[dict[str, float], dict[str, float]]:
    """The fields that both have, on given words and from running text."""
    heads = [head for head in tagger.heads if head.columns[0] in gold[0].fields]

    def scores(found: list[Sentence], pairs: dict[int, int] | None = None) -> dict[str, float]:
        sides = ([replace(one, tags=one.fields[heads[0].columns[0]]) for one in side] for side in (gold, found))
        return scores_of(Comparison(heads, *map(partial(for_heads, heads), sides), pairs))["scores"]

    answers = tagger.annotate([one.words for one in gold])
    if not (heads and with_text):
        return scores(list(answers)) if heads else {}, {}
    split, known = split_anew(tagger.splitter, gold), {tuple(one.words): one for one in answers}
    new = [words for words in split.sentences if tuple(words) not in known]
    known |= {tuple(one.words): one for one in tagger.annotate(new)}
    from_text = scores([known[tuple(words)] for words in split.sentences], split.pairs)
    return scores(list(answers)), {"Words": split.word_f1, "Sentences": split.sentence_f1, **from_text}


def _accuracy(test: list[Sentence], tags: list[list[str]]) -> float:
    pairs = (pair for one, own in zip(test, tags, strict=True) for pair in zip(one.tags, own, strict=True) if pair[0])
    return round(100 * fmean(right == found for right, found in pairs), 2)


def lookup_accuracy(train: list[Sentence], test: list[Sentence]) -> float:
    lookup = Lookup.learn(train)
    return _accuracy(test, [lookup.tag(one.words) for one in test])


def score_tagger(tagger: Tagger, folder: Path, with_text: bool) -> tuple[dict[str, float], dict[str, float]]:
    """On the folder's test file. A treebank's parts of speech get the baseline of its train file."""
    given, from_text = score(tagger, test := read(folder), with_text)
    return given | ({"Lookup": lookup_accuracy(read(folder, "train"), test)} if "UPOS" in given else {}), from_text


def guesses(data: Path, fast: bool) -> dict[str, Any]:
    """What the model does with each language's text, and how the tagger that it takes, or would guess with, scores."""
    taggers, results = open_taggers(None, fast=fast), {}
    for folder in sorted((data / "unseen").iterdir()):
        if sum(len(one.words) for one in read(folder)) < SCORED_WORDS:
            continue
        gold = first_words(read(folder), SCORED_WORDS)
        try:
            tagger, is_refused = taggers.for_text(partial(text_of, gold, taggers)), False
        except UnknownLanguageError:
            tagger, is_refused = taggers.for_language(None), True
        nouns = round(100 * fmean(tag == "NOUN" for one in gold for tag in one.tags), 2)
        results[folder.name] = score(tagger, gold)[0] | {"Nouns": nouns, "refused": is_refused, "as": tagger.language}
    return {"languages": results}


def names(data: Path, fast: bool) -> dict[str, Any]:
    """The model may have seen a treebank of the language, but no name in it."""
    taggers, results = open_taggers(None, fast=fast), {}
    known = {one["code"] for one in mtls_hf.languages(fast=fast)}
    for folder in sorted((data / "names" / "unseen").iterdir()):
        tagger = taggers.for_language(folder.name if folder.name in known else None)
        results[folder.name] = score(tagger, read(folder))[0] | {"has_treebank": folder.name in known}
    return {"languages": results}


def _short_texts(sentences: list[Sentence], taggers: Any) -> Iterator[str]:
    while sum(len(one.words) for one in sentences) >= TEXT_WORDS:
        own = first_words(sentences, TEXT_WORDS)
        text, sentences = text_of(own, taggers), sentences[len(own) :]
        yield text[: len(text) * TEXT_WORDS // sum(len(one.words) for one in own)]


def languages(data: Path, fast: bool) -> dict[str, Any]:
    """The share of short texts whose language is told rightly, and is taken for a known one."""
    taggers: Any = open_taggers(None, fast=fast)
    results = {}
    for folder in sorted((data / "free").iterdir()):
        texts = list(_short_texts(read(folder), taggers))
        matches = map(taggers.packs.identifier.best_match, texts[:: 1 + len(texts) // MOST_TEXTS])
        results[folder.name] = round(100 * fmean(match == (folder.name, True) for match in matches), 2)
    return {"languages": results}


def crf(data: Path) -> dict[str, Any]:
    """The strongest cheap baseline for parts of speech: a CRF for each language, on the same sentences."""
    from benchmarks.peers.crf import CRF

    results = {}
    for folder in sorted((data / "free").iterdir()):
        test, tagger = read(folder), CRF.train(read(folder, "train"))
        results[folder.name] = _accuracy(test, tagger.tag([one.words for one in test]))
    return {"languages": results}


def few_sentences(data: Path, work: Path, language: str, count: int) -> dict[str, Any]:
    train, test = read(data / "unseen" / language, "train"), read(data / "unseen" / language)
    few = [train[index] for index in np.random.default_rng(0).permutation(len(train))[:count]]
    started, output = time.process_time(), work / f"few_{language}_{count}"
    record = mtls_hf.finetune(train=few, fields="upos,deps", output=output)
    about = {"processor_seconds": round(time.process_time() - started), "layers": record["layers"]}
    about |= {key: record[key] for key in ("steps", "batch_size", "hardware")} | {"commit": current_commit()}
    scores = score(Tagger.from_pretrained(output), test)[0] | {"Lookup": lookup_accuracy(few, test)}
    return {"language": language, "sentences": count, "scores": scores, "training": about}


def main(arguments: list[str] | None = None) -> None:
    parts = {"guesses": guesses, "names": names, "languages": languages}
    names_of_parts = [*parts, "crf", "few-sentences"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models")
    parser.add_argument("--part", nargs="+", choices=names_of_parts, default=names_of_parts)
    parser.add_argument("--model", nargs="+", choices=["default", "fast"], default=["default", "fast"])
    parser.add_argument("--language", nargs="+", default=FEW_SENTENCE_LANGUAGES, help="for a few sentences")
    parser.add_argument("--records", type=Path, default=READY_RECORDS)
    options = parser.parse_args(arguments)
    options.records.mkdir(parents=True, exist_ok=True)
    for part, model in product(options.part, options.model):
        if part in parts and (part, model) != ("languages", "default"):  # both have the same identifier
            run = partial(parts[part], options.data, model == "fast")
            record_once(options.records / f"{part}_{model}.json", run, "languages")
    if "crf" in options.part:
        record_once(options.records / "crf_upos.json", partial(crf, options.data), "languages")
    for language, count in product(options.language * ("few-sentences" in options.part), (10, 50)):
        run = partial(few_sentences, options.data, options.work, language, count)
        record_once(options.records / f"few_{language}_{count}.json", run, "scores")


if __name__ == "__main__":
    main()
