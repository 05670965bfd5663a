import gzip
import io
import json
import sys
import unicodedata

import conllu
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, List
from support import invented_sentences, run_python, write_columns
from transformers import AutoModel, AutoProcessor, pipeline

import mtls_hf

NOUN, VERB = "ⲁⲃⲟⲥ", "ⲇⲉⲧϥ"


def row(number, form, upos="_", xpos="_", misc="_"):
    return f"{number}\t{form}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\t{misc}\n"


def test_evaluate_prints_json_with_the_lookup_baseline(cli, pos_model, tmp_path):
    # Only the full stop and one word of the most frequent tag are within the lookup's reach.
    file = write_columns(
        tmp_path / "test.txt", [mtls_hf.Sentence([NOUN, VERB, "ⲑⲓⲱⲛ", "."], "NOUN VERB ADJ PUNCT".split())]
    )
    status, output, _ = cli("evaluate", "--model", pos_model, "--data", file, "--json")
    expected = {"metric": "accuracy", "score": 100, "words": 4, "baseline": 50}
    assert (status, {key: json.loads(output)[key] for key in expected}) == (0, expected)


def test_entity_tags_are_scored_by_f1(cli, ner_model, data):
    assert mtls_hf.evaluate(ner_model, data / "ner-test.txt")["metric"] == "f1"
    assert "entity F1" in cli("evaluate", "--model", ner_model, "--data", data / "ner-test.txt")[1]


def test_a_label_unseen_in_training_counts_as_an_error(cli, pos_model, tmp_path):
    file = write_columns(tmp_path / "test.txt", [mtls_hf.Sentence([NOUN, VERB], ["NOUN", "AUX"])])
    status, output, messages = cli("evaluate", "--model", pos_model, "--data", file, "--json")
    assert (status, json.loads(output)["score"]) == (0, 50)
    assert "'AUX'" in messages


def test_predict_tags_standard_input_a_sentence_at_a_time(cli, pos_model, monkeypatch):
    text = f"\ufeff{NOUN} {VERB}.\r\n\r\n{VERB}"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert cli("predict", "--model", pos_model)[:2] == (0, f"{NOUN}\tNOUN\n{VERB}\tVERB\n.\tPUNCT\n\n{VERB}\tVERB\n\n")


@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_one_line_of_5000_words_gets_5000_tags(cli, pos_model, tmp_path, options):
    (tmp_path / "long.txt").write_text(f"{NOUN} {VERB} " * 2500)
    output = cli("predict", "--model", pos_model, tmp_path / "long.txt", *options)[1]
    assert output == f"{NOUN}\tNOUN\n{VERB}\tVERB\n" * 2500 + "\n"


def test_pretokenized_words_are_not_split(cli, pos_model, tmp_path):
    (tmp_path / "words.txt").write_text("left, 廣東話。 Then")
    output = cli("predict", "--model", pos_model, tmp_path / "words.txt", "--pretokenized")[1]
    assert [line.split("\t")[0] for line in output.splitlines()] == ["left,", "廣東話。", "Then", ""]


def test_pretokenized_words_may_be_separated_by_tabs(cli, pos_model, tmp_path):
    (tmp_path / "words.txt").write_text(f"{NOUN}\t{VERB}\n{VERB}\t{NOUN}\n")
    output = cli("predict", "--model", pos_model, tmp_path / "words.txt", "--pretokenized")[1]
    assert output == f"{NOUN}\tNOUN\n{VERB}\tVERB\n\n{VERB}\tVERB\n{NOUN}\tNOUN\n\n"


def test_a_labelled_file_comes_back_with_only_its_tags_changed(cli, pos_model, tmp_path):
    def treebank(first, second):
        comment = unicodedata.normalize("NFD", "\ufeff# text = é\n")
        rows = row("1-2", NOUN + VERB) + row(1, NOUN, first) + row(2, VERB, second) + row("2.1", "x", "AUX")
        return (comment + rows + "\n\n").replace("\n", "\r\n")

    (tmp_path / "a.conllu.gz").write_bytes(gzip.compress(treebank("_", "ADV").encode()))
    assert cli("predict", "--model", pos_model, tmp_path / "a.conllu.gz")[1] == treebank("NOUN", "VERB")


def test_control_characters_are_spelt_out_on_a_terminal(cli, pos_model, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("\x1b[2J")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output = cli("predict", "--model", pos_model, tmp_path / "a.txt", "--pretokenized")[1]
    assert output.startswith("\\x1b[2J\t")


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    """Each sentence is written as one multiword token and a full stop, with the tags in XPOS."""
    path = tmp_path_factory.mktemp("treebank") / "train.conllu"
    with path.open("w") as file:
        for sentence in invented_sentences(160, seed=0):
            file.write(row(f"1-{len(sentence.words) - 1}", "".join(sentence.words[:-1]), misc="SpaceAfter=No"))
            pairs = enumerate(zip(sentence.words, sentence.tags, strict=True), 1)
            file.write("".join(row(number, word, "X", tag.lower()) for number, (word, tag) in pairs) + "\n")
    return path


@pytest.fixture(scope="module")
def treebank_model(bert, treebank):
    output = treebank.parent / "model"
    mtls_hf.finetune(backbone=bert, train=treebank, output=output, label_column="5", max_steps=100, learning_rate=3e-4)
    return output


def test_raw_text_is_split_as_the_training_data_was(cli, treebank_model, tmp_path):
    (tmp_path / "a.txt").write_text(f"{NOUN}{VERB}.")
    (sentence,) = conllu.parse(
        cli("predict", "--model", treebank_model, tmp_path / "a.txt", "--output-format=conllu")[1]
    )
    assert sentence.metadata["text"] == f"{NOUN}{VERB}."
    assert [(token["id"], token["form"], token["xpos"], token["misc"]) for token in sentence] == [
        ((1, "-", 2), NOUN + VERB, None, {"SpaceAfter": "No"}),
        (1, NOUN, "noun", None),
        (2, VERB, "verb", None),
        (3, ".", "punct", None),
    ]
    results = pipeline("ner", str(treebank_model))(f" {NOUN}{VERB}.")
    assert [(result["start"], result["entity"]) for result in results] == [(1, "noun"), (5, "verb"), (9, "punct")]


def test_a_splitter_learned_by_hand_is_saved_with_the_processor(bert, treebank, tmp_path):
    processor = mtls_hf.MTLSTokenizer.from_backbone(bert)
    assert processor(NOUN + VERB)["patch_counts"] == [0, 8, 0]
    mtls_hf.learn_splitter(processor, treebank)
    processor.save_pretrained(tmp_path)
    assert AutoProcessor.from_pretrained(tmp_path)(NOUN + VERB)["patch_counts"] == [0, 4, 4, 0]


def test_from_text_scores_words_and_tags_in_the_column_that_was_learned(cli, treebank_model, tmp_path):
    # The gold keeps the second pair whole and has one tag of its own: 4 words to our 5, of which 3 match, 2 with tags.
    rows = row("1-2", NOUN + VERB) + row(1, NOUN, "X", "noun") + row(2, VERB, "X", "adj")
    rows += row(3, VERB + NOUN, "X", "noun", "SpaceAfter=No") + row(4, ".", "X", "punct")
    (tmp_path / "a.conllu").write_text(rows)
    result = json.loads(
        cli("evaluate", "--model", treebank_model, "--data", tmp_path / "a.conllu", "--from-text", "--json")[1]
    )
    assert (result["word_f1"], result["tag_f1"], result["score"], result["words"]) == (66.67, 44.44, 44.44, 4)


def test_pretrain_writes_a_model_that_finetune_goes_on_from(cli, backbone, data, tmp_path):
    (tmp_path / "text.txt").write_text("Quinces, zucchini and quinces")
    arguments = "pretrain", "--backbone", backbone, "--preset", "glyph", "--max-steps", 40
    assert cli(*arguments, "--output", tmp_path / "base", "--text", tmp_path / "text.txt")[0] == 0
    record = json.loads((tmp_path / "base/training.json").read_text())
    vocabulary = mtls_hf.TeacherWords(backbone, AutoProcessor.from_pretrained(tmp_path / "base"))
    assert record["words"] == len(vocabulary) + 3
    assert record["cosine"] > 0.2  # chance is 0
    assert type(AutoModel.from_pretrained(tmp_path / "base")) is mtls_hf.MTLSModel

    arguments = "finetune", "--model", tmp_path / "base", "--train", data / "train.txt", "--output", tmp_path / "tagger"
    assert cli(*arguments, "--layers", 1, "--epochs", 4, "--learning-rate", 3e-4)[0] == 0
    assert mtls_hf.Tagger.from_pretrained(tmp_path / "tagger").model.config.num_hidden_layers == 1
    assert mtls_hf.evaluate(tmp_path / "tagger", data / "test.txt")["score"] > 90


def test_going_on_from_a_tagger_keeps_what_it_knew_of_shared_labels(pos_model, data, tmp_path):
    train = [mtls_hf.Sentence([NOUN, VERB, "ⲣ"], ["NOUN", "VERB", "ADP"])]
    mtls_hf.finetune(model=pos_model, train=train, output=tmp_path, max_steps=1)
    tagger = mtls_hf.Tagger.from_pretrained(tmp_path)
    assert tagger.labels == ["ADJ", "ADP", "NOUN", "PUNCT", "VERB"]
    assert tagger.tag([["ⲕⲗⲧϥ", "ⲙⲡⲟⲥ"]]) == [["VERB", "NOUN"]]


def test_train_takes_a_datasets_folder(cli, bert, tmp_path):
    names = ["O", "B-LOC", "I-LOC"]
    rows = [
        {"tokens": s.words, "ner_tags": list(map(names.index, s.tags))} for s in invented_sentences(9, 0, entities=True)
    ]
    dataset = Dataset.from_list(rows).cast_column("ner_tags", List(ClassLabel(names=names)))
    DatasetDict(train=dataset, validation=dataset.select(range(2))).save_to_disk(tmp_path / "data")
    arguments = (
        "--train",
        tmp_path / "data",
        "--dev",
        tmp_path / "data",
        "--output",
        tmp_path / "model",
        "--max-steps",
        1,
    )
    status, _, messages = cli("finetune", "--backbone", bert, "--no-context", *arguments)
    record = json.loads((tmp_path / "model/training.json").read_text())
    assert (status, record["metric"], record["train"]["sentences"], record["dev"]["sentences"]) == (0, "f1", 9, 2)
    assert "less than one epoch" in messages


def test_the_demo_compares_three_taggers_on_real_cantonese(cli, bert, monkeypatch):
    monkeypatch.setattr("mtls_hf.commands.demo.TRAIN_WORDS", 3000)
    monkeypatch.setattr("mtls_hf.training.planning.budgets._MOST_EPOCHS", 6)
    status, output, _ = cli("demo", "--fast", "--backbone", bert, "--layers", 1, "--max-steps", 20)
    ours, plain, lookup = (float(line[20:28]) for line in output.splitlines()[-3:])
    assert status == 0
    assert "Cantonese Corpus" in output
    assert ours > lookup > plain + 10


def test_the_command_writes_utf_8_whatever_the_locale(pos_model):
    env = {"PYTHONIOENCODING": "ascii", "LC_ALL": "C"}
    output = run_python(
        "-m", "mtls_hf", "predict", "--no-onnx", "--model", pos_model, input=NOUN, env=env, encoding="utf-8"
    )
    assert output == f"{NOUN}\tNOUN\n\n"
