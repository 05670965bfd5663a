"""Trains the two ready models, and writes them into the package. The same command resumes an interrupted run.

python -m tools.build_ready_models DATA WORK

DATA holds free/<language>/ with a treebank's train, test and any dev file, names/free/<language>/ with names, and
manifest.csv, which has a row for each with its source, licence and makers. WORK takes about 6 GB.
"""

import argparse
import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.torch import load_file

import mtls_hf
from benchmarks.corpora import show_training_messages
from benchmarks.experiments.ready import score_tagger
from mtls_hf.backbones.catalogue import LABSE
from mtls_hf.data.field_values import in_order
from mtls_hf.heads.comparison import f1
from mtls_hf.multilingual.naming import english_name
from mtls_hf.multilingual.packs import (
    IDENTIFIER_FILE,
    INDEX_FILE,
    WEIGHTS_FILE,
    Index,
    Language,
    Packs,
    pack_file,
    packed,
    save_index,
)
from mtls_hf.onnx.parts import has_backbone
from mtls_hf.presets import FOR_SEVERAL_LANGUAGES
from mtls_hf.ready import shipped
from mtls_hf.tagger.choosing import LanguageTaggers
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.fields import ENTITY_ATTRIBUTE
from mtls_hf.training.engine.sampler import sample_words

EPOCHS = {"backbone": 20, "fast": 31}
FOLDERS = {"treebank": "free", "names": "names/free"}
# How many steps a weight is rounded to, for each standard deviation. The tables are most of the size, and bear most.
FINE, COARSE, LARGE_TABLE = 24, 4, 2_000_000
WORDS_TO_TRY_NAMES, LEAST_AGREEMENT = 1200, 60
KEPT_RECORD = ("train", "steps", "batch_size", "epochs", "seconds", "hardware", "learning_rate")
OPENING = """\
The ready models of mtls-hf were trained on samples of the treebanks and sets of names below. They are under the
Creative Commons Attribution-ShareAlike 4.0 International licence (https://creativecommons.org/licenses/by-sa/4.0/),
and hold no running text. The larger one runs over LaBSE (by Google, Apache-2.0), which is not included.
Each entry gives a source, its release and licence, and the people who made and labelled it.
"""

Rows = dict[str, list[dict[str, str]]]  # of the manifest, by language


def read_manifest(data: Path, left_out: list[str]) -> Rows:
    rows: Rows = {}
    with (data / "manifest.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if row["set"] == "free" and row["task"] in FOLDERS:
                rows.setdefault(row["iso"], []).append(row)
    if unknown := {*left_out} - rows.keys():
        raise SystemExit(f"The manifest has no free data for {', '.join(sorted(unknown))}.")
    return {
        code: sorted(rows[code], key=lambda row: row["task"] == "names") for code in sorted(rows.keys() - {*left_out})
    }


def rounded(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    result = {}
    for name, values in arrays.items():
        if values.dtype.kind != "f" or values.ndim < 2:
            result[name] = values
            continue
        step = values.std() / (COARSE if values.size > LARGE_TABLE else FINE)
        steps = (values / step).round()
        result |= {name: steps.astype(np.int8 if abs(steps).max() < 128 else np.int16), f"{name}.step": step}
    return result


def described(language: Language, rows: list[dict[str, str]], names: list[str], fields: list[str]) -> Language:
    sources = [
        {
            "name": row["repository"].rpartition("/")[2],
            "licence": row["licence"],
            "release": row["release"],
            "words": own["words"],
        }
        for row, own in zip(rows, language.sources, strict=True)
    ]
    name = rows[0]["language"] if names.count(rows[0]["language"]) == 1 else english_name(language.code)
    return replace(language, name=name, fields=fields, sources=sources)


def write_shared(packs: Packs, trained: Path, rows: Rows, output: Path) -> list[Language]:
    """A treebank that has lemmas or features for only a few words has not taught them."""
    (folder := output / shipped.SHARED).mkdir(parents=True, exist_ok=True)
    names, languages = [own[0]["language"] for own in rows.values()], []
    for code, language in packs.languages.items():
        pack, row = packs.pack(code), rows[code][0]
        lacking = [name for name, key in (("lemma", "has_lemmas"), ("feats", "has_features")) if row[key] == "no"]
        heads = [replace(head, temperature=1.0) for head in pack.heads if head.name not in lacking]
        (folder / Path(pack_file(code)).name).write_bytes(packed(heads, pack.splitter or ""))
        languages.append(described(language, rows[code], names, [head.name for head in heads]))
    shutil.copy(trained / IDENTIFIER_FILE, folder)
    return languages


def plain_values(trained: Path) -> dict[str, Any]:
    """By which a shipped model opens without `transformers`."""
    parts = SavedModel(trained).parts()
    config = {name: own for name, own in parts.settings.items() if name not in ("heads", "id2label", "label2id")}
    scripts = sorted(LABSE.scripts) if has_backbone(config) else []
    values = {"config": config | {"runs_in_int8": True}, "processor": {**parts.processor, "known_scripts": scripts}}
    return values if has_backbone(config) else values | {"vocabulary": parts.vocabulary}


def ship(trained: Path, rows: Rows, output: Path, record: dict[str, Any]) -> None:
    saved = SavedModel(trained)
    assert saved.packs is not None
    shutil.rmtree(folder := output / shipped.folder_name(not saved.has_backbone), ignore_errors=True)
    index = replace(saved.packs.index, languages=write_shared(saved.packs, trained, rows, output))
    if saved.has_backbone:  # which keeps all its scripts here, and guesses without letters
        index = replace(index, scripts=sorted(LABSE.scripts))
    save_index(index, folder / Path(INDEX_FILE).name)
    own = {
        shipped.NETWORK + name.removeprefix("mtls."): weight.float().numpy()
        for name, weight in load_file(trained / "model.safetensors").items()
        if name.startswith(("mtls.embeddings.reader.", "mtls.context."))
    }
    np.savez_compressed(folder / Path(WEIGHTS_FILE).name, **rounded(own | dict(np.load(trained / WEIGHTS_FILE))))
    settings = {name: getattr(saved.config, name) for name in FOR_SEVERAL_LANGUAGES[saved.config.preset]}
    kept = {key: record[key] for key in KEPT_RECORD} | {"dev": None}
    kept["train"] = kept["train"] | {"name": shipped.TRAINING_DATA}
    about = {"settings": settings, "record": kept, **plain_values(trained)}
    (folder / shipped.ABOUT_FILE).write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")
    entries = (
        f"https://{row['repository']}, {row['release']}, {row['licence']}\n"
        f"  {'; '.join(dict.fromkeys(row['contributors'].split('; ')))}\n"
        for own in rows.values()
        for row in own
    )
    (output / shipped.CREDITS_FILE).write_text(OPENING + "\n" + "".join(entries), encoding="utf-8")


def offer_names(model: shipped.ShippedModel, data: Path) -> Index:
    """Few languages have names to learn from. Another gets them if those that are found are its proper nouns."""
    packs, index = model.packs, model.packs.index
    trial = [replace(one, fields=in_order([*one.fields, ENTITY_ATTRIBUTE])) for one in index.languages]
    packs.languages = {one.code: one for one in trial}
    taggers, languages = LanguageTaggers(model, packs, None, False, False, None), []
    for language, with_names in zip(index.languages, trial, strict=True):
        gold = sample_words(mtls_hf.read_labelled(data / FOLDERS["treebank"] / language.code), WORDS_TO_TRY_NAMES)
        found = taggers.for_language(language.code).annotate([one.words for one in gold])
        is_proper = np.array([tag == "PROPN" for one in gold for tag in one.tags])
        is_name = np.array([tag != "O" for one in found for tag in one.fields[ENTITY_ATTRIBUTE]])
        agreement = f1(int((is_proper & is_name).sum()), int(is_proper.sum() + is_name.sum()))
        print(language.code, "names agree with proper nouns:", agreement, flush=True)
        languages.append(with_names if agreement >= LEAST_AGREEMENT else language)
    packs.languages = {one.code: one for one in languages}
    return replace(index, languages=languages)


def scored(model: shipped.ShippedModel, index: Index, rows: Rows, data: Path) -> Index:
    """With the scores that `mtls-hf languages` lists."""
    taggers, languages = LanguageTaggers(model, model.packs, None, False, False, None), []
    for language in index.languages:
        scores: dict[str, dict[str, float]] = {"test": {}, "test_from_text": {}}
        for row in rows[language.code]:
            tagger, folder = taggers.for_language(language.code), data / FOLDERS[row["task"]] / language.code
            given, from_text = score_tagger(tagger, folder, with_text=row["task"] == "treebank")
            scores = {"test": scores["test"] | given, "test_from_text": scores["test_from_text"] | from_text}
        print(language.code, scores, flush=True)
        languages.append(replace(language, scores=scores))
    return replace(index, languages=languages)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="for the trained models, each of which --model takes as it is")
    parser.add_argument("--leave-out", metavar="LANGUAGE", nargs="+", default=[], help="ISO 639-3 codes")
    parser.add_argument("--only", choices=list(EPOCHS), help="default: both")
    parser.add_argument("--epochs", type=float, help=f"default: {EPOCHS}")
    parser.add_argument("--output", type=Path, default=shipped.DATA, help="default: the package")
    options = parser.parse_args(arguments)
    rows = read_manifest(options.data, options.leave_out)
    for other in EPOCHS.keys() - {options.only} if options.only else ():
        if (options.output / other).exists() and [
            *shipped.ShippedModel(other == "fast", options.output).packs.languages
        ] != [*rows]:
            parser.error("the two models share their languages' files. For other languages, give another --output.")
    train = {code: [options.data / FOLDERS[row["task"]] / code for row in own] for code, own in rows.items()}
    for kind in [options.only] if options.only else EPOCHS:
        asked = {"fast": kind == "fast", "epochs": options.epochs or EPOCHS[kind], "from_scratch": True}
        record = mtls_hf.finetune(train=train, output=options.work / kind, **asked)
        ship(options.work / kind, rows, options.output, record)
        model = shipped.ShippedModel(kind == "fast", options.output)
        index = offer_names(model, options.data) if model.has_backbone else model.packs.index
        index = scored(model, index, rows, options.data)
        save_index(index, options.output / kind / Path(INDEX_FILE).name)


if __name__ == "__main__":
    show_training_messages()
    main()
