"""The shipped models, on sentences that were written for these tests."""

import json
import pickle
from pathlib import Path

import conllu
import pytest
from support import invented_sentences, refusal, run_python, write_columns
from transformers import AutoModel, AutoProcessor, pipeline
from treebank_support import invented_treebank

import mtls_hf
from mtls_hf import Sentence, Tagger
from mtls_hf.ready.shipped import DATA, ShippedModel
from mtls_hf.text.fields import UNIVERSAL_TAGS

TEXTS = {
    "eng": "The children of the village were playing in the garden when their mother came home from London.",
    "fra": "Les enfants du village jouaient dans le jardin quand leur mère est rentrée de Paris.",
    "deu": "Die Kinder des Dorfes spielten im Garten, als ihre Mutter aus der Stadt nach Hause kam.",
    "rus": "Дети играли в саду, когда их мать вернулась домой из города и позвала всех к столу.",
    "zho": "孩子們在花園裡玩的時候，他們的母親從城裡回到了家。",
    "cop": "ⲡⲣⲱⲙⲉ ⲁϥⲃⲱⲕ ⲉⲡⲉϥⲏⲓ ⲁⲩⲱ ⲁϥⲥⲱⲧⲙ ⲉⲡϣⲁϫⲉ ⲙⲡⲛⲟⲩⲧⲉ.",
}
ARMENIAN = "Երեխաները խաղում էին այգում, երբ նրանց մայրը քաղաքից տուն վերադարձավ։"
CHEROKEE = "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ ᎣᏍᏓ ᎢᎦ"


def test_the_models_have_76_languages_with_their_sources_and_scores(cli):
    for fast in False, True:
        languages = mtls_hf.languages(fast=fast)
        assert len(languages) == 76
        assert all(one["scores"]["test"]["LAS"] and one["sources"][0]["licence"] for one in languages)
        assert not any("NC" in source["licence"] for one in languages for source in one["sources"])
    row = next(line for line in cli("languages")[1].splitlines() if line.startswith("cop"))
    assert row.split()[1] == "Coptic"
    assert row.endswith("UD_Coptic-Scriptorium (CC BY 4.0)")
    assert sum(file.stat().st_size for file in DATA.rglob("*")) < 45_000_000


@pytest.mark.parametrize("code", TEXTS)
def test_the_language_of_a_sentence_is_told(code):
    assert ShippedModel(fast=True).packs.identifier.best_match(TEXTS[code]) == (code, True)


def test_a_text_is_parsed_with_no_model_and_passes_the_validator(tmp_path, cli):
    for code, text in TEXTS.items():
        (tmp_path / f"{code}.txt").write_text(text, encoding="utf-8")
    status, output, messages = cli("predict", "--fast", *sorted(tmp_path.glob("*.txt")))
    assert status == 0
    assert "fra.txt is in French" in messages
    (tmp_path / "all.conllu").write_text(output, encoding="utf-8")
    run_python("-c", "import udtools.cli; udtools.cli.main()", "--lang", "ud", "--level", "2", tmp_path / "all.conllu")
    french = next(one for one in conllu.parse(output) if one.metadata["text"] == TEXTS["fra"])
    assert french.metadata["labels"] == "model-labelled, by the small ready model for French"
    assert [word["form"] for word in french[:5]] == ["Les", "enfants", "du", "de", "le"]
    assert [french[1][key] for key in ("lemma", "upos", "deprel")] == ["enfant", "NOUN", "nsubj"]
    assert french[1]["feats"]["Number"] == "Plur"


def test_the_language_can_be_named(cli):
    output = cli("predict", "--fast", "--language", "German", "--sentence", "Kind", "--output-format", "jsonl")[1]
    assert json.loads(output)["model_labelled"] == "by the small ready model for German"


def test_an_unknown_language_is_refused_unless_a_guess_is_asked_for(cli):
    status, output, messages = cli("predict", "--fast", "--sentence", ARMENIAN)
    assert (status, output) == (2, "")
    assert "none of the 76 languages" in messages
    assert "mtls-hf finetune --train" in messages
    status, output, messages = cli("predict", "--fast", "--guess", "--sentence", ARMENIAN)
    (sentence,) = conllu.parse(output)
    assert "are a guess" in messages
    assert sentence.metadata["labels"].endswith("as a guess")
    assert {word["lemma"] for word in sentence} == {"_"}
    assert {word["upos"] for word in sentence} <= UNIVERSAL_TAGS


def test_a_script_that_the_backbone_lacks_is_refused_before_any_download(cli, monkeypatch):
    monkeypatch.delattr(ShippedModel, "load_tagger")
    assert "--guess" in refusal(cli("predict", "--sentence", CHEROKEE))


def test_the_large_model_parses_its_own_languages_and_guesses_in_others(caplog):
    from mtls_hf.tagger.choosing import open_taggers

    taggers = open_taggers(None, onnx=False)
    (english,) = taggers.for_text(lambda: TEXTS["eng"]).annotate(TEXTS["eng"])
    assert english.tags[:7] == ["DET", "NOUN", "ADP", "DET", "NOUN", "AUX", "VERB"]
    assert (english.fields["lemma"][1], english.fields["head"][1], english.fields["NER"][-2]) == ("child", "7", "B-LOC")
    (armenian,) = taggers.for_text(lambda: ARMENIAN).annotate(ARMENIAN)
    assert "are a guess" in caplog.text
    assert armenian.tags[:4] == ["NOUN", "VERB", "AUX", "NOUN"]
    assert "lemma" not in armenian.fields


def test_a_ready_model_is_an_ordinary_checkpoint_with_the_same_answers():
    folder = mtls_hf.ready_model("French", fast=True)
    assert folder == mtls_hf.ready_model("fr", fast=True)
    words = pipeline("token-classification", model=folder)(TEXTS["fra"])
    expected = list(Tagger.ready("fra", fast=True).annotate(TEXTS["fra"]).words())
    assert [(word["entity"], word["lemma"], word["head"]) for word in words] == [
        (word.tag, word.fields["lemma"], word.fields["head"]) for word in expected
    ]
    batch = AutoProcessor.from_pretrained(folder)("Bonjour", return_tensors="pt")
    assert AutoModel.from_pretrained(folder)(**batch).last_hidden_state.shape == (1, 3, 256)
    card = Path(folder, "README.md").read_text("utf-8")
    assert "license: cc-by-sa-4.0" in card
    assert "UD_French-GSD" in card
    assert "by the small ready model for French" in next(mtls_hf.predict(folder, sentence="Oui.", onnx=False))
    with pytest.raises(mtls_hf.MTLSError, match="not trained on Armenian"):
        mtls_hf.ready_model("hy", fast=True)


def test_evaluate_and_suggest_need_no_model(tmp_path):
    rows = zip("The children were playing .".split(), "DET NOUN AUX VERB X".split(), strict=True)
    (tmp_path / "gold.txt").write_text("".join(f"{word}\t{tag}\n" for word, tag in rows))
    result = mtls_hf.evaluate(data=tmp_path / "gold.txt", fast=True, language="eng")
    assert (result["language"], result["score"]) == ("eng", 80)
    (tmp_path / "text.txt").write_text(TEXTS["deu"], encoding="utf-8")
    assert "for German" in mtls_hf.suggest(file=tmp_path / "text.txt", fast=True, count=1)[0]


def test_finetune_starts_from_the_ready_model_and_gives_only_its_users_labels_and_the_universal_ones(tmp_path):
    (tmp_path / "ten.conllu").write_text(invented_treebank(10, 0), encoding="utf-8")
    options = {"train": tmp_path / "ten.conllu", "fields": "all", "fast": True, "output": tmp_path / "model"}
    assert "starts from the small ready model" in mtls_hf.finetune(**options, dry_run=True)["description"]
    assert "ready model" not in mtls_hf.finetune(**options, dry_run=True, from_scratch=True)["description"]
    mtls_hf.finetune(**options, max_steps=3)
    labels = {head.name: {*head.labels} for head in Tagger.from_pretrained(tmp_path / "model").heads}
    assert labels["upos"] == UNIVERSAL_TAGS
    assert {label for label in labels["deps"] if ":" in label} == {"amod:far"}
    assert {"case", "det"} < labels["deps"]
    assert labels["NER"] == {"B-PER", "O"}
    assert not any("Gender" in label for label in labels["feats"])
    card = (tmp_path / "model/README.md").read_text("utf-8")
    assert "license: cc-by-sa-4.0" in card
    assert "Zeldes" in card


def test_a_start_knows_its_languages_under_any_name_for_the_tags(tmp_path):
    words = TEXTS["eng"][:-1].split()
    tags = "DET NOUN ADP DET NOUN AUX VERB ADP DET NOUN ADV PRON NOUN VERB ADV ADP PROPN".split()
    mtls_hf.finetune(train=[Sentence(words, tags, tags_field="pos")], fast=True, output=tmp_path, max_steps=1)
    assert Tagger.from_pretrained(tmp_path).tag([["She", "has", "two", "small", "dogs", "."]]) == [
        ["PRON", "VERB", "NUM", "ADJ", "NOUN", "PUNCT"]
    ]


@pytest.mark.parametrize(("sentences", "layers"), [(10, 2), (1500, 1)])
def test_fast_tags_do_without_a_second_layer_only_if_there_is_data_to_make_up_for_it(tmp_path, sentences, layers):
    mtls_hf.finetune(train=invented_sentences(sentences, 0), fast=True, output=tmp_path, max_steps=1)
    assert mtls_hf.MTLSConfig.from_pretrained(tmp_path).context_layers == layers


def test_a_tag_set_of_ones_own_gains_no_label(tmp_path):
    train = [Sentence(one.words, [tag[0] for tag in one.tags]) for one in invented_sentences(10, 0)]
    assert mtls_hf.finetune(train=train, fast=True, output=tmp_path, dry_run=True)["labels"] == ["A", "N", "P", "V"]


def test_a_few_sentences_on_a_ready_model_are_no_corrections(tmp_path):
    train = [Sentence("The children were playing".split(), "DET NOUN AUX NOUN".split())]
    train[0].fields = {"upos": train[0].tags}
    plan = mtls_hf.finetune(train=train, model=mtls_hf.ready_model("eng", fast=True), output=tmp_path, dry_run=True)
    assert plan["stage"] == "fine-tuning"


def test_more_sentences_than_a_users_model_has_had_are_no_corrections(tmp_path):
    mtls_hf.finetune(train=invented_sentences(10, 0), fast=True, output=tmp_path / "first", max_steps=30)
    for count, stage in (3, "correcting"), (40, "fine-tuning"):
        plan = mtls_hf.finetune(train=invented_sentences(count, 1), model=tmp_path / "first", output="", dry_run=True)
        assert plan["stage"] == stage


def test_the_licence_stays_with_a_model_that_stock_code_has_saved(tmp_path):
    tagger = Tagger.from_pretrained(mtls_hf.ready_model(fast=True))
    tagger.model.save_pretrained(tmp_path / "copy")
    tagger.processor.save_pretrained(tmp_path / "copy")
    (tmp_path / "a.conllu").write_text(invented_treebank(3, 0), encoding="utf-8")
    mtls_hf.finetune(model=tmp_path / "copy", train=tmp_path / "a.conllu", output=tmp_path / "new", max_steps=1)
    card = (tmp_path / "new/README.md").read_text("utf-8")
    assert "license: cc-by-sa-4.0" in card
    assert "as mtls-hf ships it" not in card
    with pytest.raises(mtls_hf.MTLSError, match="no labels in 'upos'"):
        names = write_columns(tmp_path / "names.txt", invented_sentences(9, 0, entities=True))
        mtls_hf.finetune(model=tmp_path / "copy", train=names, output=tmp_path / "names")


def test_a_ready_tagger_can_be_sent_to_a_worker():
    tagger = Tagger.ready("eng", fast=True)
    assert pickle.loads(pickle.dumps(tagger)).annotate(TEXTS["eng"]) == tagger.annotate(TEXTS["eng"])
