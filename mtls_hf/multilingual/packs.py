"""The `languages` folder of a model of several languages. docs/checkpoints.md describes it."""

import gzip
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import xxhash

from mtls_hf.errors import MTLSError
from mtls_hf.files import reading_model
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_records, recorded_head
from mtls_hf.multilingual.identification import Identifier
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.characters import Characters
from mtls_hf.text.entity_tags import OUTSIDE

PACKS_VERSION = 2  # in 1, a language has no spelling of its own
FOLDER = "languages"
INDEX_FILE, WEIGHTS_FILE, IDENTIFIER_FILE = (f"{FOLDER}/{name}" for name in ("index.json", "weights.npz", "ngrams.npz"))

_LEAD_OF_OUTSIDE = 1.3  # where names are guessed, since every strange word then looks like one
_SHARE_IF_UNUSED = 0.25  # of a spelling row that only other languages have trained, which is mostly noise in this one

Arrays = Mapping[str, np.ndarray]
Finder = Callable[[str], Path | None]


@dataclass(frozen=True)
class Language:
    code: str
    name: str
    fields: list[str]
    sources: list[dict[str, Any]] = field(default_factory=list)  # each has a `name` and `words`, and may have more
    scores: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Index:
    languages: list[Language]
    heads: list[dict[str, Any]]  # one of each kind that some language has, without its labels
    guess: list[dict[str, Any]]  # the heads for any other language
    scripts: list[str]  # in which it can guess
    temperatures: dict[str, float] = field(default_factory=dict)  # by `shared_name`
    version: int = PACKS_VERSION


class OwnSpelling(NamedTuple):
    places: np.ndarray  # of the rows that a language's training words use
    rows: np.ndarray  # which it adds to the shared ones there


class Pack(NamedTuple):
    """All that makes the shared network a tagger of one language, or one that guesses in any."""

    heads: list[Head]
    layers: list[tuple[np.ndarray, np.ndarray]]  # each head's last weights and biases
    vector: np.ndarray  # which is added to each word's input
    reads_letters: bool = True  # or else it goes by the backbone alone
    splitter: str | None = None  # as JSON
    spelling: OwnSpelling | None = None

    def input_weights(self, shared: Callable[[str], np.ndarray], settings: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Those of an `MTLSModel` that it changes: its rows join the spelling's table, and its vector the bias."""
        own, table, bias = {}, "context.spelling.table", "context.spelling.project.bias"
        if self.spelling:
            places, rows = self.spelling
            own[table] = shared(table) * np.float32(_SHARE_IF_UNUSED)
            own[table][places] = shared(table)[places] + rows / settings["spelling_rate_scale"]
        if not self.reads_letters:
            layers = "context.spelling.project", "embeddings.reader.project"
            own |= {name: 0 * shared(name) for layer in layers for name in (f"{layer}.weight", f"{layer}.bias")}
        return own | {bias: own.get(bias, shared(bias)) + self.vector / settings["context_rate_scale"]}

    def open_splitter(self, characters: Characters) -> Splitter:
        """A guess follows Unicode's rules."""
        return Splitter.from_json(self.splitter, characters) if self.splitter else Splitter(characters)


def shared_name(head: Head) -> str:
    """Heads of the same name share their weights."""
    return f"{head.kind}:{head.name}"


def by_shared_name(languages: Iterable[Iterable[Head]]) -> dict[str, list[Head]]:
    """From each language's heads."""
    grouped: dict[str, list[Head]] = {}
    for heads in languages:
        for head in heads:
            grouped.setdefault(shared_name(head), []).append(head)
    return grouped


def keys_of(labels: Iterable[str]) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(label.encode(errors="surrogatepass")) for label in labels], np.uint64)


def spelling_shifts(codes: Iterable[str], rows: int) -> np.ndarray:
    """How far from the shared rows each language has its own."""
    return (keys_of(codes) % rows).astype(np.int64)


def pack_file(code: str) -> str:
    return f"{FOLDER}/pack-{code}.json.gz"


def packed(heads: Sequence[Head], splitter: str) -> bytes:
    return gzip.compress(json.dumps({"heads": head_records(heads), "splitter": splitter}).encode(), mtime=0)


class Weights:
    """Named arrays. One of integers has been rounded to multiples of its `.step`."""

    def __init__(self, arrays: Arrays) -> None:
        self._source, self._read = arrays, dict[str, np.ndarray]()

    def stored(self, name: str) -> np.ndarray:
        if name not in self._read:
            self._read[name] = self._source[name]
        return self._read[name]

    def values(self, name: str, rows: Any = ...) -> np.ndarray:
        values = self.stored(name)[rows].astype(np.float32)
        # Not quite zero, since a row of zeros looks like a damaged file.
        return (values + 0.001) * self.stored(f"{name}.step") if f"{name}.step" in self._source else values

    def under(self, prefix: str) -> dict[str, np.ndarray]:
        names = (name for name in self._source if name.startswith(prefix) and not name.endswith(".step"))
        return {name.removeprefix(prefix): self.values(name) for name in names}

    def look_up(self, name: str, labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The row for each of the labels, or zeros, and whether there was one."""
        known, keys = self.stored(f"{name}.keys"), keys_of(labels)
        places = np.searchsorted(known, keys).clip(max=len(known) - 1)
        is_known = known[places] == keys
        return self.values(name, places) * is_known[:, None], is_known


class Packs:
    def __init__(self, index: Index, weights: Callable[[], Arrays], read: Callable[[str], bytes], name: str) -> None:
        """`read` gives one of the files, and `name` is the model's, for messages."""
        self.index, self._weights, self._read, self._name = index, weights, read, name
        self.languages = {language.code: language for language in index.languages}
        self.shared_heads = list(map(recorded_head, index.heads))

    @classmethod
    def open(cls, find: Finder, name: str) -> Self:
        read = partial(_contents, find)
        with reading_model(name):
            values = json.loads(read(INDEX_FILE))
            if values["version"] > PACKS_VERSION:
                raise MTLSError(f"the model's {INDEX_FILE} is from a later release. Upgrade mtls-hf.")
            index = Index(**values | {"languages": [Language(**own) for own in values["languages"]]})
        return cls(index, partial(_arrays, read, WEIGHTS_FILE), read, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.index, self._weights, self._read, self._name)  # for a worker, without what it has read

    @cached_property
    def weights(self) -> Weights:
        return Weights(self._weights())

    @cached_property
    def identifier(self) -> Identifier:
        with reading_model(self._name):
            return Identifier(list(self.languages), dict(_arrays(self._read, IDENTIFIER_FILE)))

    def pack(self, code: str) -> Pack:
        with reading_model(self._name):
            own = json.loads(gzip.decompress(self._read(pack_file(code))))
            # A field that its own data lacks, such as names, may be known from the other languages.
            guess, heads = self.guess(), list(map(recorded_head, own["heads"]))
            found = {head.name: (head, layer) for head, layer in zip(guess.heads, guess.layers, strict=True)}
            for head in heads:
                temperature = self.index.temperatures.get(shared_name(head), 1.0)
                found[head.name] = replace(head, temperature=temperature), self.last_layer(head)
            heads, layers = map(list, zip(*map(found.__getitem__, self.languages[code].fields), strict=True))
            vector = self.weights.values("vectors", list(self.languages).index(code))
            return Pack(heads, layers, vector, splitter=own["splitter"], spelling=self.own_spelling(code))

    def own_spelling(self, code: str) -> OwnSpelling | None:
        if self.index.version == 1:
            return None
        rows, used = len(self.weights.stored("spelling")), self.weights.stored("spelling.used")
        places = np.unpackbits(used[list(self.languages).index(code)]).nonzero()[0]
        return OwnSpelling(places, self.weights.values("spelling", (places + spelling_shifts([code], rows)) % rows))

    def guess(self, reads_letters: bool = True) -> Pack:
        with reading_model(self._name):
            heads, vector = list(map(recorded_head, self.index.guess)), self.weights.values("vectors", -1)
            layers = list(map(self.last_layer, heads))
        for head, (_, biases) in zip(heads, layers, strict=True):
            if head.field.is_entities:
                biases[[label == OUTSIDE for label in head.labels]] += _LEAD_OF_OUTSIDE
        return Pack(heads, layers, vector * (not reads_letters), reads_letters)

    def last_layer(self, head: Head, name: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Its weights [outputs, inputs] and biases, as they act. What no language had is left at zero.

        `name` is that of the shared head to take them from, if it is not this one's own.
        """
        name, parts = name or shared_name(head), list(map(head.parts, head.labels))
        rows = self.weights.look_up(f"{name}.rows", [part for own in parts for part in own])[0]
        biases = self.weights.look_up(f"{name}.biases", head.labels)[0].ravel()
        return np.add.reduceat(rows, np.cumsum([0, *map(len, parts[:-1])])).reshape(len(biases), -1), biases

    def hidden_layers(self, name: str) -> dict[str, np.ndarray]:
        """Of the shared head of that name."""
        return self.weights.under(f"{name}.network.")

    def head_weights(self, name: str, last_layer: Sequence[np.ndarray], rate_scale: float) -> dict[str, np.ndarray]:
        """All those of a head's network, as a checkpoint has them."""
        prefix = "by_label." * bool(hidden := self.hidden_layers(name))
        return hidden | {
            prefix + kind: own / rate_scale for kind, own in zip(("weight", "bias"), last_layer, strict=True)
        }


def _contents(find: Finder, file: str) -> bytes:
    if (path := find(file)) is None:
        raise FileNotFoundError(f"it has no {file}")
    return path.read_bytes()


def _arrays(read: Callable[[str], bytes], file: str) -> Arrays:
    return np.load(BytesIO(read(file)))


def save_index(index: Index, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(asdict(index), ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
