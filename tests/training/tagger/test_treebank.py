"""One model for several fields, from the file that it learns to the file that it writes."""

import io
import json
import subprocess
import sys
from functools import partial

import conllu
import pytest
import torch
from support import SMALL_CONTEXT, encode, refusal
from transformers import (
    AutoModel,
    AutoModelForTokenClassification,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
    pipeline,
)
from treebank_support import blanked, invented_treebank
from udtools import udeval

import mtls_hf
from mtls_hf import MTLSError, Tagger

TEXT = "Дрка поклмил бвгы зтная. Мнпян погздил."
PARSED = {
    "upos": ["NOUN", "VERB", "NOUN", "ADJ", "PUNCT"],
    "xpos": ["N", "V", "N", "A", "P"],
    "NER": ["O"] * 5,
    "feats": ["Case=Nom", "Tense=Past", "Case=Acc|Number=Plur", "_", "_"],
    "deprel": ["nsubj", "root", "obj", "amod:far", "punct"],
    "head": ["2", "0", "2", "1", "2"],
    "lemma": ["дрка", "клмить", "бвга", "зтный", "."],
}


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_one_call_gives_every_field_of_unseen_words(parser_model):
    first, second = Tagger.from_pretrained(parser_model).annotate(TEXT)
    assert (first.fields, first.tags) == (PARSED, PARSED["upos"])
    assert (second.fields["lemma"][0], second.fields["NER"][0]) == ("Мнпян", "B-PER")
    assert [token.space_after for token in second.surface] == [True, False, True]


def test_the_pipeline_gives_the_fields_with_each_word(parser_model):
    tag = pipeline("token-classification", model=str(parser_model))
    for results in tag(TEXT), tag(TEXT, aggregation_strategy="simple"):
        assert {name: [str(word[name]) for word in results[:5]] for name in PARSED} == PARSED
        assert [(word["sentence"], word["id"], word["head"]) for word in results[5:]] == [
            (2, 1, 2),
            (2, 2, 0),
            (2, 3, 2),
        ]
    assert tag("") == []


def test_raw_text_becomes_valid_conllu(cli, parser_model, tmp_path):
    odd = "_ # 1,5 a\u00a0b e\u0301 | desk@example.org\n" + "бвгы поклмил " * 150
    status, output, _ = cli("predict", "--model", parser_model, write(tmp_path / "a.txt", f"{TEXT}\n{odd}"))
    assert (status, [len(sentence) for sentence in conllu.parse(output)]) == (0, [5, 3, 8, 300])
    validator = [sys.executable, "-c", "import udtools.cli; udtools.cli.main()"]
    command = [*validator, "--lang", "ru", "--level", "2", write(tmp_path / "a.conllu", output)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "PASSED" in result.stdout + result.stderr, result.stderr


@pytest.mark.parametrize("from_text", [False, True])
def test_scores_agree_with_the_official_scorer(parser_model, treebank, tmp_path, from_text):
    """The gold file is changed, so that the model makes every kind of mistake."""
    gold = (treebank / "test.conllu").read_text(encoding="utf-8")
    for old, new in [("\tobj\t", "\tiobj\t"), ("1\tamod:far", "2\tamod"), ("Plur", "Dual"), ("\tA\t", "\tN\t")]:
        gold = gold.replace(old, new, 4)
    gold = (
        gold.replace("Tense=Past", "Odd=Yes|Tense=Past").replace("ить\t", "ать\t", 3).replace("\t.\t.\t", "\t.\t_\t", 5)
    )
    rows = ["1-2 дрка _ _ _ _ _ _ _ _", "1 др д X N _ 0 root _ NER=O", "2 ка к X N _ 1 obj _ NER=O", "\n"]
    odd = "\n".join(rows).replace(" ", "\t")
    file = write(tmp_path / "gold.conllu", odd + gold)
    text = "дрка " + " ".join(sentence.metadata["text"] for sentence in conllu.parse(gold))
    predicted = "".join(mtls_hf.predict(parser_model, write(tmp_path / "a.txt", text) if from_text else file))
    official = udeval.evaluate(*(udeval.load_conllu(io.StringIO(side), "", {}) for side in (odd + gold, predicted)))
    result = mtls_hf.evaluate(parser_model, file, from_text=from_text)
    ours = {name: score for name, score in result["scores"].items() if name != "NER"}
    ours |= {"Words": result["word_f1"], "Sentences": result["sentence_f1"]} if from_text else {}
    assert ours == {name: round(100 * official[name].f1, 2) for name in ours}
    assert len(ours) == 6 + 2 * from_text
    assert 85 < min(ours.values()) <= max(ours.values()) < 100


def test_the_command_prints_every_score(cli, parser_model, treebank):
    output = cli("evaluate", "--model", parser_model, "--data", treebank / "test.conllu")[1]
    scores = dict(line.split()[:2] for line in output.splitlines()[1:8])
    assert list(scores) == ["UPOS", "XPOS", "NER", "UFeats", "UAS", "LAS", "Lemmas"]
    assert min(map(float, scores.values())) > 95


def test_predict_writes_the_learned_fields_and_leaves_the_rest(treebank, tmp_path):
    train, test = treebank / "train.conllu", (treebank / "test.conllu").read_text(encoding="utf-8")
    options = {"fast": True, "max_steps": 2, **SMALL_CONTEXT}
    for fields, columns in ("lemma", {2}), ("deps,XPOS", {4, 6, 7}):
        mtls_hf.finetune(train=train, dev=treebank / "test.conllu", fields=fields, output=tmp_path / fields, **options)
        written = "".join(mtls_hf.predict(tmp_path / fields, write(tmp_path / "a.conllu", blanked(test, columns))))
        assert blanked(written, columns) == blanked(test, columns)
        assert all(line.split("\t")[c] != "_" for line in written.splitlines() if "\t" in line for c in columns)


def test_other_formats_are_converted_and_missing_columns_are_added(cli, parser_model, tmp_path):
    columns = write(tmp_path / "a.txt", "Мнпян\tX\nпогздил\tX\n")
    (parsed,) = conllu.parse(cli("predict", "--model", parser_model, columns)[1])
    assert [word["lemma"] for word in parsed] == ["Мнпян", "гздить"]
    assert "гздить" in cli("predict", "--model", parser_model, columns, "--output-format", "columns")[1].split()
    plus = write(tmp_path / "a.conllup", "# global.columns = ID FORM UPOS\n1\tМнпян\t_\n2\tпогздил\t_\n3\t.\t_\n")
    assert cli("predict", "--model", parser_model, plus)[1].splitlines()[:2] == [
        "# global.columns = ID FORM UPOS XPOS NER FEATS DEPREL HEAD LEMMA",
        "1\tМнпян\tPROPN\tN\tB-PER\t_\tnsubj\t2\tМнпян",
    ]


def test_a_run_of_one_field_names_the_others_and_mistakes_point_to_fields(cli, treebank, data, tmp_path):
    plan = partial(cli, "finetune", "--fast", "--output", tmp_path / "a", "--dry-run", "--train")
    train = treebank / "test.conllu"
    assert "also has 'xpos', 'NER', 'feats', 'deps', 'lemma'. --fields all" in plan(train)[1]
    assert "--fields lemma" in refusal(plan(train, "--label-column", "LEMMA"))
    assert "--fields deps" in refusal(plan(train, "--label-column", "7"))
    assert "deps (for HEAD" in refusal(plan(train, "--fields", "upos,head"))
    assert "'Gloss'" in refusal(plan(train, "--fields", "upos,Gloss"))
    for head in "1", "9", "x":
        damaged = write(tmp_path / "a.conllu", invented_treebank(1, 0).replace("\t2\tnsubj", f"\t{head}\tnsubj"))
        assert "line 3: the head" in refusal(plan(damaged, "--fields", "all"))


def test_fields_that_some_sentences_lack_are_unlabelled_there(tmp_path):
    file = write(tmp_path / "a.conllu", blanked(invented_treebank(60, 0), {2, 4, 5, 6, 7}, lambda number: number % 2))
    sentences = mtls_hf.read_labelled(file, fields="all")
    for name in "lemma", "xpos", "feats", "head":
        assert all(all(sentence.fields[name]) for sentence in sentences[::2])
        assert not any(any(sentence.fields[name]) for sentence in sentences[1::2])
    without = write(tmp_path / "b.conllu", blanked(invented_treebank(5, 0), {2, 5}))
    assert list(mtls_hf.read_labelled(without, fields="all")[0].fields) == ["upos", "xpos", "NER", "deprel", "head"]
    no_trees = write(tmp_path / "c.conllu", "1\ta\t_\tX\t_\t_\t0\t_\t_\t_\n2\tb\t_\tX\t_\t_\t0\t_\t_\t_\n")
    assert list(mtls_hf.read_labelled(no_trees, fields="all")[0].fields) == ["upos"]


def test_further_training_keeps_every_head_when_labels_are_added(parser_model, tmp_path):
    more = (
        blanked(invented_treebank(3, 5), {4}).replace("punct", "aaa").replace("PUNCT", "AAA").replace("ить\t", "аа\t")
    )
    mtls_hf.finetune(model=parser_model, train=write(tmp_path / "a.conllu", more), output=tmp_path / "a", max_steps=1)
    tagger = Tagger.from_pretrained(tmp_path / "a")
    corrected = PARSED | {"deprel": [*PARSED["deprel"][:-1], "aaa"]}  # which one step may be enough for
    assert tagger.annotate(TEXT)[0].fields in (PARSED, corrected)
    assert (tagger.labels[0], tagger.heads[4].labels[0]) == ("AAA", "aaa")


def test_a_tagger_of_one_field_can_gain_others_with_a_trained_backbone(pos_model, treebank, tmp_path):
    train = mtls_hf.read_labelled(treebank / "test.conllu")
    record = mtls_hf.finetune(
        model=pos_model, train=train, dev=train[:3], fields=["deps"], output=tmp_path, max_steps=2
    )
    assert list(record["scores"]) == ["UPOS", "UAS", "LAS"]
    assert "- LAS: " in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_a_stock_trainer_teaches_every_head(bert, treebank, tmp_path):
    train = mtls_hf.read_labelled(treebank / "test.conllu", fields="all")
    train[0] = mtls_hf.Sentence(["а"] * 80, ["NOUN"] * 80, fields={"upos": ["NOUN"] * 80})  # past the backbone's limit
    settings = mtls_hf.field_settings(train) | SMALL_CONTEXT
    model = mtls_hf.MTLSForTokenClassification.from_backbone(bert, "frozen", **settings)
    processor = mtls_hf.MTLSTokenizer.from_backbone(bert, "frozen", padding_side="left")
    examples = mtls_hf.training_examples(train, processor, model.config)
    assert sum(label >= 0 for row in examples for label in row["labels"]) == sum(len(s.words) for s in train)
    before = [weight.clone() for network in model.head_networks for weight in network.parameters()]
    arguments = TrainingArguments(tmp_path, num_train_epochs=5, report_to=[], save_strategy="no", use_cpu=True)
    collator = DataCollatorForTokenClassification(processor)
    trainer = Trainer(model, arguments, collator, examples, examples, processing_class=processor)
    loss = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < 0.8 * loss
    after = [weight for network in model.head_networks for weight in network.parameters()]
    assert not any(map(torch.equal, before, after))
    trainer.save_model()
    assert (
        Tagger.from_pretrained(tmp_path).annotate(TEXT)[0].fields == Tagger(model, processor).annotate(TEXT)[0].fields
    )
    batch = encode(processor, ["а"])
    with pytest.warns(UserWarning, match="only the first field"):
        assert model(**batch, labels=torch.zeros_like(batch["input_ids"])).loss > 0


def test_it_loads_without_its_heads_and_is_refused_if_the_weights_of_one_are_lost(parser_model, tmp_path):
    assert not any(AutoModel.from_pretrained(parser_model, output_loading_info=True)[1].values())
    config = json.loads((parser_model / "config.json").read_bytes())
    write(tmp_path / "config.json", json.dumps(config | {"heads": [*config["heads"], config["heads"][1]]}))
    (tmp_path / "model.safetensors").write_bytes((parser_model / "model.safetensors").read_bytes())
    with pytest.raises(MTLSError, match="damaged"):
        AutoModelForTokenClassification.from_pretrained(tmp_path)


def test_a_treebanks_folder_gives_train_and_dev(tmp_path):
    for split, count in ("train", 5), ("dev", 3), ("test", 4):
        write(tmp_path / f"xx_made-ud-{split}.conllu", invented_treebank(count, count))
    record = mtls_hf.finetune(train=tmp_path, fast=True, max_steps=1, output=tmp_path / "model", **SMALL_CONTEXT)
    assert (record["train"]["sentences"], record["dev"]["sentences"]) == (5, 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '{"tokens": ["Коты", "спят"], "upos": ["NOUN", "VERB"], "xpos": ["N", "V"]}\n'),
        ("a.csv", "word,upos,xpos\nКоты,NOUN,N\nспят,VERB,V\n"),
    ],
)
def test_several_fields_are_learned_from_json_lines_and_tables(tmp_path, name, text):
    options = {"fields": "upos,xpos", "fast": True, "output": tmp_path / "model", **SMALL_CONTEXT}
    mtls_hf.finetune(train=write(tmp_path / name, text), **options)
    (sentence,) = mtls_hf.Tagger.from_pretrained(tmp_path / "model").annotate([["Коты", "спят"]])
    assert sentence.fields == {"upos": ["NOUN", "VERB"], "xpos": ["N", "V"]}
