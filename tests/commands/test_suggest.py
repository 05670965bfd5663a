import re
from unittest.mock import patch

import pytest
from support import invented_sentences, refusal, write_columns

import mtls_hf
from mtls_hf.commands.suggest.selection import choose_sentences


def test_a_doubt_counts_once_and_near_duplicates_are_left_out():
    texts = ["a b c d e f", "A b c d e g", "a q r s t u", "h i j k l m", "n o p v w x"]
    doubts = [[0.9, *[0] * 5]] * 3 + [[0.6, *[0] * 5], [0] * 6]
    assert choose_sentences([text.split() for text in texts], doubts, 5, lambda index: False) == [0, 3, 2, 4]


@pytest.mark.parametrize("output_format", ["conllu", "columns", "jsonl"])
def test_the_strange_sentence_is_suggested_in_a_form_to_train_on(fast_model, tmp_path, output_format):
    lines = [" ".join(sentence.words) for sentence in invented_sentences(20, 5)]
    lines[7] += " Ϣϫ ϭϩϩ ϯϣ ."
    (tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    chosen = mtls_hf.suggest(fast_model, tmp_path / "a.txt", count=3, output_format=output_format)
    (tmp_path / "chosen").write_text("".join(chosen), encoding="utf-8")
    sentences = mtls_hf.read_labelled(tmp_path / "chosen")
    assert len(sentences) == 3 and sentences[0].words == ["Ϣϫ", "ϭϩϩ", "ϯϣ", "."]
    assert [one.tags for one in sentences] == mtls_hf.Tagger.from_pretrained(fast_model).tag(
        [s.words for s in sentences]
    )


@pytest.mark.parametrize("name", ["a.conllu", "a.tsv"])
def test_all_the_fields_of_a_suggestion_can_be_trained_on(parser_model, tmp_path, name):
    (tmp_path / "a.txt").write_text("Мнпян погздил .", encoding="utf-8")
    mtls_hf.suggest(parser_model, tmp_path / "a.txt", output=tmp_path / name)
    (sentence,) = mtls_hf.read_labelled(tmp_path / name, fields="all")
    assert (sentence.fields["head"], sentence.fields["deprel"][1:]) == (["2", "0", "2"], ["root", "punct"])
    assert sentence.tags[1:] == ["VERB", "PUNCT"] and "lemma" in sentence.fields


def test_a_second_round_offers_only_new_sentences_under_new_ids(cli, fast_model, tmp_path):
    (texts := tmp_path / "texts").mkdir()
    (texts / "a.txt").write_text("ⲁⲃⲟⲥ ⲇⲉⲧϥ.\n  ⲕⲗⲱⲛ ⲙⲡⲟⲥ! ⲑⲓⲧϥ ⲝⲟⲟⲥ?\n", encoding="utf-8")
    (texts / "b.txt").write_text("ⲣⲣⲱⲛ ⲍⲏⲧϥ\n", encoding="utf-8")

    def identifiers(name, *options):
        assert cli("suggest", "--model", fast_model, texts, "--output", tmp_path / name, *options)[0] == 0
        return sorted(re.findall("# sent_id = (.*)", (tmp_path / name).read_text(encoding="utf-8")))

    assert identifiers("1.conllu") == ["a-c1", "a-c14", "a-c25", "b-c1"]
    assert identifiers("2.conllu", "--exclude", tmp_path / "1.conllu") == []
    # One was split into other words, and one into two sentences.
    corrected = [["ⲁⲃ", "ⲟⲥ", "ⲇⲉⲧϥ."], ["ⲑⲓⲧϥ"], ["ⲝⲟⲟⲥ", "?"]]
    (done := tmp_path / "done").mkdir()
    (done / "empty.txt").touch()
    write_columns(done / "a.txt", [mtls_hf.Sentence(words, ["NOUN"] * len(words)) for words in corrected])
    assert identifiers("3.conllu", "--exclude", done) == ["a-c14", "b-c1"]
    assert "already exists" in refusal(cli("suggest", "--model", fast_model, texts, "--output", tmp_path / "1.conllu"))


def test_doubts_name_the_line_of_a_swapped_label(cli, fast_model, data, tmp_path):
    sentences = invented_sentences(20, 5)
    sentences[1].tags[-1] = "VERB"
    file = write_columns(tmp_path / "a.txt", sentences)
    header, row = cli("suggest", "--model", fast_model, file, "--doubts", "--count", 1)[1].splitlines()
    line = len(sentences[0].words) + 1 + len(sentences[1].words)
    assert header.split()[1:6] == ["line", "field", "label", "suggested", "word"]
    assert row.split("\t")[1:6] == [str(line), "upos", "VERB", "PUNCT", "."]
    assert len(mtls_hf.suggest(fast_model, data / "train.txt", doubts=True, count=5)) == 6  # which it knows by heart
    assert "none of the tags" in refusal(cli("suggest", "--model", fast_model, data / "ner-dev.txt", "--doubts"))


def test_doubts_cover_trees_from_one_run_of_the_encoder(parser_model, treebank, tmp_path):
    text = (treebank / "test.conllu").read_text(encoding="utf-8").replace("2\tpunct", "1\tpunct", 1)
    (tmp_path / "a.conllu").write_text(text, encoding="utf-8")
    tagger = mtls_hf.Tagger.from_pretrained(parser_model)
    with patch.object(tagger.network, "vectors", wraps=tagger.network.vectors) as encoder:
        rows = [row.split("\t")[2:5] for row in mtls_hf.suggest(tagger, tmp_path / "a.conllu", doubts=True)]
    assert encoder.call_count == 1
    assert ["deps", "punct 1", "punct 2"] in rows
