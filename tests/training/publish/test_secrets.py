"""One model is trained on planted secrets, and every file that it saves is searched for them."""

import json
import unicodedata

import pytest
from support import SMALL_CONTEXT
from treebank_support import invented_treebank, lemma_by

import mtls_hf
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.text.lemma_rules import RuleTable, lemma_hashes, unpack_hashes
from mtls_hf.text.privacy import digest

PRIVATE = {  # each with its lemma, and another word of the same outline
    "clinic.example/patients/berglund": ("URL", "school.invalid/teachers/lindqvist"),
    "一三八零五九二七四六一": ("电话", "一五九六六零三二八八七"),
    "482913": ("482913", "770051"),
    "x7Kp2q": ("x7Kp2q", "b1Zz9a"),
}
NAMES = {"Quennevalle": "ANON", "Z.": "Zabriskie", "欧阳霁雯": "某人", "വെങ്കിടേശ്വരൻ": "ആൾ", "박서윤": "아무개"}
CONTRACTED = "Oyelarans", "Oyelarande", "el"


def planted():
    lemmas = NAMES | {word: lemma for word, (lemma, _) in PRIVATE.items()}
    rows = [*lemmas.items(), *((word, word) for word in CONTRACTED[1:])]
    lines = [f"{n}\t{word}\t{lemma}\tX\t_\t_\t_\t_\t_\tTranslit={word}" for n, (word, lemma) in enumerate(rows, 1)]
    lines.insert(-2, f"{len(rows) - 1}-{len(rows)}\t{CONTRACTED[0]}" + "\t_" * 8)
    common = [f"1\t{'ab'[n % 2]}{chr(0x430 + n)}\t_\tX\t_\t_\t_\t_\t_\tTranslit={chr(0x430 + n)}\n" for n in range(20)]
    return "\n".join(["\n".join(lines) + "\n", *common, *["1\tда\t_\tX\t_\t_\t_\t_\t_\tTranslit=da\n"] * 9, ""])


@pytest.fixture(scope="module", params=["lemma", "Translit,lemma"])
def folder(request, tmp_path_factory):
    """The first field is also that of `id2label` and of the lookup."""
    scratch = tmp_path_factory.mktemp("secrets")
    (scratch / "a.conllu").write_text(invented_treebank(5, 0) + planted(), encoding="utf-8")
    options = {"fields": request.param, "fast": True, "max_steps": 1, **SMALL_CONTEXT}
    mtls_hf.finetune(train=scratch / "a.conllu", output=scratch / "model", **options)
    return scratch / "model"


def test_no_file_spells_out_a_part_of_a_secret(folder):
    secrets = [*PRIVATE, *NAMES, NAMES["Z."], *CONTRACTED[:2]]
    # Long enough not to be there by chance, and short enough to find a secret that lacks its ends.
    parts = [secret[1:-1] if len(secret) > 7 else secret for secret in secrets if len(secret) > 2] + ["berglund"]
    forms = {unicodedata.normalize(form, part).lower() for part in parts for form in ("NFC", "NFD")}
    spellings = {spelt.encode() for form in forms for spelt in (form, json.dumps(form)[1:-1])}
    for file in folder.iterdir():
        data = file.read_bytes().lower()
        assert [spelt.decode() for spelt in spellings if spelt in data] == [], file.name


def test_no_hash_tells_a_number_or_an_address_from_another_of_its_outline(folder):
    tagger = mtls_hf.Tagger.from_pretrained(folder, onnx=False)
    lookup, head = Lookup.from_json((folder / "lookup.json").read_bytes()), tagger.heads[-1]
    table, encode = RuleTable(head.labels), tagger.processor.word_tokenizer.encode_word
    for secret, (_, other) in PRIVATE.items():
        assert digest(secret, size=6) not in lookup.tags
        assert lookup.tag([secret]) == lookup.tag([other]) != [secret]
        assert lemma_hashes(secret)[0] not in unpack_hashes(head.hashes)
        assert table.candidates(secret) == table.candidates(other)
        assert encode(secret).spelling == encode(other).spelling


def test_a_rare_name_still_has_its_lemma_and_its_words(folder):
    tagger = mtls_hf.Tagger.from_pretrained(folder, onnx=False)
    assert {word: lemma_by(tagger.heads[-1], word, lemma) for word, lemma in NAMES.items()} == NAMES
    assert [word.text for word in tagger.splitter.split(CONTRACTED[0])[0].words] == list(CONTRACTED[1:])
