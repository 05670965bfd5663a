import json
import unicodedata

import pytest
import torch
from PIL import Image

import mtls_hf

PRIVATE_USE = "\U0010fffd"


@pytest.fixture
def text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.txt").write_text("ferry ferry ferrys ⲛⲟⲩⲧⲉ ⲛⲟⲩⲧⲉ ⲡ .\n", encoding="utf-8")
    return tmp_path / "text.txt"


def test_each_script_gets_its_own_figures(bert, text):
    scripts = mtls_hf.inspect(text, backbone=bert)["scripts"]
    measures = ("words", "unknown_percent", "pieces_per_word", "drawn_percent", "positions_per_word")
    assert {script: [row[name] for name in measures] for script, row in scripts.items()} == {
        "Latn": [3, 0, 1.33, 0, 1.33],
        "Copt": [3, 100, 1, 100, 1],
        "Zyyy": [1, 0, 1, 0, 1],
    }


def test_bytes_are_not_lost_but_take_many_positions(roberta, text):
    coptic = mtls_hf.inspect(text, backbone=roberta)["scripts"]["Copt"]
    # A space and three bytes a letter: (16 + 16 + 4) / 3.
    assert (coptic["unknown_percent"], coptic["pieces_per_word"], coptic["positions_per_word"]) == (0, 12, 1)


def test_a_labelled_file_counts_its_words_and_not_its_tags(bert, text):
    text.write_text(unicodedata.normalize("NFD", "ἐν\tADP\n") + "ἐν\tADP\n[UNK]\tX\n", encoding="utf-8")
    result = mtls_hf.inspect(text, backbone=bert)
    assert result["shown"] == [{"word": "ἐν", "count": 2}, {"word": "[UNK]", "count": 1}]
    assert result["scripts"]["Latn"]["unknown_percent"] == 0


def test_characters_without_a_font_are_named(bert, text, cli):
    text.write_text(f"ⲡ {PRIVATE_USE} {PRIVATE_USE} a\N{SOFT HYPHEN}b \x1b[2J\n", encoding="utf-8")
    status, output, _ = cli("inspect", "--backbone", bert, text)
    assert status == 0
    assert "U+10FFFD ×2" in output
    assert "U+00AD" not in output
    assert "\x1b" not in output


def test_the_picture_has_a_row_for_each_word_and_replaces_no_file(bert, text, cli):
    (text.parent / "patches.png").write_text("mine")
    result = json.loads(cli("inspect", "--backbone", bert, text, "--words", 2, "--json")[1])
    assert [entry["word"] for entry in result["shown"]] == ["ⲛⲟⲩⲧⲉ", "ⲡ"]
    assert (text.parent / "patches.png").read_text() == "mine"
    width, height = Image.open(result["picture"]).size
    assert width / height == 5 / 2


@pytest.mark.parametrize("preset", ["default", "glyph"])
def test_a_model_shows_the_nearest_words_and_the_experts(bert, text, preset):
    model = mtls_hf.MTLSModel.from_backbone(bert, preset, ready_reader=False)
    processor = mtls_hf.MTLSTokenizer.from_backbone(bert, preset)
    reader, teacher = model.embeddings.reader, mtls_hf.TeacherWords(bert, processor)
    with torch.no_grad():  # a reader that takes every word for "honey", and always picks experts 6 and 2
        reader.project.weight.zero_()
        reader.project.bias.copy_(teacher.table[teacher.pieces["honey"][0]])
        reader.selective.gate.weight.zero_()
        reader.selective.gate.bias[[6, 2]] = torch.tensor([0.2, 0.1])
    model.save_pretrained("model")
    processor.save_pretrained("model")
    result = mtls_hf.inspect(text, model="model", backbone=bert if preset == "glyph" else None)
    shown = next(entry for entry in result["shown"] if entry["word"] == "ⲛⲟⲩⲧⲉ")
    assert next(iter(shown["nearest"].items())) == ("honey", 1)
    assert shown["experts"] == [[6, 2]] * 5
    assert result["scripts"]["Latn"]["pieces_per_word"] == 1.33
    assert result["scripts"]["Latn"]["drawn_percent"] == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--words", "0"], "words must be"), (["--picture", "text.txt"], ".png"), (["--picture", "no/a.png"], "cannot")],
)
def test_a_mistake_gets_a_message(bert, text, cli, options, cause):
    status, _, message = cli("inspect", "--backbone", bert, text, *options)
    assert (status, cause in message) == (2, True)


def test_without_a_backbone_it_gives_the_advice_that_finetune_follows(text, cli):
    text.write_text("ⲛⲟⲩⲧⲉ ⲡ .\n", encoding="utf-8")
    assert "LaBSE lacks the script" in cli("inspect", text)[1]


def test_a_model_without_a_backbone_shows_its_experts(fast_model, text):
    shown = mtls_hf.inspect(text, model=fast_model)["shown"][0]
    assert (shown["word"], len(shown["experts"]), "nearest" in shown) == ("ferry", 5, False)


def test_an_empty_text_gets_a_message(bert, text, cli):
    text.write_text("\n")
    assert "has no words" in cli("inspect", "--backbone", bert, text)[2]


def test_a_models_backbone_cannot_be_swapped(pos_model, roberta, text, cli):
    assert "another backbone" in cli("inspect", text, "--model", pos_model, "--backbone", roberta)[2]
