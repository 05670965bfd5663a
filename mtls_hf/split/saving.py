"""The JSON that a splitter is saved as."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mtls_hf.errors import MTLSError, damaged
from mtls_hf.split.contractions import Contractions
from mtls_hf.split.doubts import Decider
from mtls_hf.split.expansions import Rules, sealed_rules
from mtls_hf.split.features import FEATURE_BITS
from mtls_hf.split.lexicon import Lexicon
from mtls_hf.split.model import SplittingModel
from mtls_hf.split.sentence_model import WEIGHT_COUNT, SentenceModel

# 2 added `further_models` and 3 `sentences`; 4 sealed the rules, and added all other keys.
FORMAT_VERSION = 4
_MAX_ARRAY_BYTES = 2**24


class Learned(NamedTuple):
    """The fields of a `Splitter` that are saved."""

    models: Sequence[SplittingModel]
    rules: Rules
    sentences: SentenceModel | None
    contractions: Contractions | None
    one_apostrophe: bool
    deciders: Mapping[str, Decider]


def splitter_to_json(learned: Learned) -> str:
    models, rules, sentences, contractions, one_apostrophe, deciders = learned
    saved = {
        "version": FORMAT_VERSION,
        "model": _write_model(models[0]) | {"rules": rules} if models else None,
        "further_models": list(map(_write_model, models[1:])),
        "sentences": sentences and _write_sentences(sentences),
        "contractions": contractions and _write_contractions(contractions),
        "one_apostrophe": one_apostrophe,
        "deciders": {question: _pack(np.array(decider), "<f4") for question, decider in deciders.items()},
    }
    return json.dumps(saved, sort_keys=True)


def splitter_from_json(text: str) -> Learned:
    try:
        saved = json.loads(text)
        if (version := int(saved["version"])) in range(1, FORMAT_VERSION + 1):
            models: list[SplittingModel] = []
            rules: Rules = {}
            if (first := saved["model"]) is not None:
                models = list(map(_read_model, [first, *saved.get("further_models", [])]))
                rules = first["rules"] if version > 3 else sealed_rules(first["rules"])
            if not all(base64.b64decode(sealed, validate=True) for sealed in rules.values()):
                raise ValueError("a rule is empty")
            return Learned(
                tuple(models),
                rules,
                _read_sentences(saved["sentences"], version) if saved.get("sentences") else None,
                _read_contractions(saved["contractions"]) if saved.get("contractions") else None,
                bool(saved.get("one_apostrophe")),
                {question: _read_decider(packed) for question, packed in saved.get("deciders", {}).items()},
            )
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, zlib.error) as error:
        raise damaged("splitter.json") from error
    raise MTLSError(f"splitter.json has version {version}, but this release reads {FORMAT_VERSION}. Upgrade mtls-hf.")


def _write_model(model: SplittingModel) -> dict[str, Any]:
    return {
        "situations": _pack(np.array(sorted(model.situations)), "<u4"),
        "word_keys": _pack(model.lexicon.keys, "<u4"),
        "word_costs": _pack(model.lexicon.costs, "u1"),
        "word_tags": _pack(model.lexicon.tags, "u1"),
        "unit_cost": model.lexicon.unit_cost,
        "cut_weights": _pack(model.cut_weights, "<i2"),
        "word_cut_weights": _pack(model.word_cut_weights, "<i2"),
        "choice_weights": _pack(model.choice_weights, "<i2"),
    }


def _read_model(saved: dict[str, Any]) -> SplittingModel:
    keys = _unpack(saved["word_keys"], "<u4").astype(np.int64)
    costs, tags = (_unpack(saved[name], "u1", len(keys)).astype(np.int64) for name in ("word_costs", "word_tags"))
    if saved["unit_cost"] not in range(256):
        raise ValueError("the cost of a unit is out of range")
    return SplittingModel(
        frozenset(_unpack(saved["situations"], "<u4").tolist()),
        Lexicon(keys, costs, tags, int(saved["unit_cost"])),
        _unpack(saved["cut_weights"], "<i2", 2**FEATURE_BITS),
        _unpack(saved["word_cut_weights"], "<i2", 2**FEATURE_BITS),
        _unpack(saved["choice_weights"], "<i2", 2**FEATURE_BITS),
    )


def _write_sentences(model: SentenceModel) -> dict[str, str]:
    return {"situations": _pack(model.situations, "<u4"), "weights": _pack(model.weights, "<i2")}


def _read_sentences(saved: dict[str, Any], version: int) -> SentenceModel:
    situations = _unpack(saved["situations"], "<u4").astype(np.int64)
    weights = _unpack(saved["weights"], "<i2", WEIGHT_COUNT if version > 3 else 2**FEATURE_BITS)
    return SentenceModel(situations, np.pad(weights, (0, WEIGHT_COUNT - len(weights))))


def _write_contractions(model: Contractions) -> dict[str, Any]:
    return {"doubtful": sorted(model.doubtful), "weights": _pack(model.weights, "<i2")}


def _read_contractions(saved: dict[str, Any]) -> Contractions:
    return Contractions(frozenset(saved["doubtful"]), _unpack(saved["weights"], "<i2", 2**FEATURE_BITS))


def _read_decider(packed: str) -> Decider:
    return Decider(*_unpack(packed, "<f4").reshape(len(Decider._fields), -1))


def _pack(values: np.ndarray, dtype: str) -> str:
    return base64.b64encode(zlib.compress(values.astype(dtype).tobytes())).decode("ascii")


def _unpack(text: str, dtype: str, size: int | None = None) -> np.ndarray:
    stream = zlib.decompressobj()
    values = np.frombuffer(stream.decompress(base64.b64decode(text), _MAX_ARRAY_BYTES), dtype)
    if not stream.eof or size not in (None, len(values)):
        raise ValueError("an array has the wrong size")
    return values
