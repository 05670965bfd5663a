import pytest
from support import ENGLISH, invented_sentences, save_backbone, write_columns
from transformers import AutoTokenizer, pipeline

import mtls_hf
from mtls_hf.training.starting_model import draws_split_words

SPLIT = ["xqz", "zéx", "qqx", "ferry"]  # the tiny vocabulary has only single letters for the first three


@pytest.fixture(scope="module")
def deep(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    return save_backbone(folder, AutoTokenizer.from_pretrained(bert), "bert", num_hidden_layers=6)


def labelled(words, tag="NOUN"):
    return [mtls_hf.Sentence(words, [tag] * len(words))]


def test_few_layers_are_kept_only_where_most_words_are_drawn(deep, tmp_path):
    drawn, english = invented_sentences(8, seed=0), [mtls_hf.Sentence(["The", "ⲁⲃⲟⲥ", "left"], ["ADJ", "NOUN", "VERB"])]

    def layers_kept(name, train, **options):
        mtls_hf.finetune(train=train, output=tmp_path / name, max_steps=1, **options)
        return len(mtls_hf.Tagger.from_pretrained(tmp_path / name).model.mtls.encoder.layer)

    assert layers_kept("drawn", drawn, backbone=deep) == 4
    assert layers_kept("told", drawn, backbone=deep, layers=5) == 5
    assert layers_kept("plain", drawn, backbone=deep, preset="plain") == 6
    assert layers_kept("english", english, backbone=deep) == 6
    assert layers_kept("continued", drawn, model=tmp_path / "english") == 6


@pytest.mark.parametrize(
    ("train", "expected"),
    [
        (labelled(SPLIT), True),
        (labelled(SPLIT, "B-LOC"), False),
        (labelled([*ENGLISH, *SPLIT]), False),
        (labelled(SPLIT[1:]), False),
        (labelled(["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", "xqz"]), False),
    ],
    ids=["most split", "entities", "few split", "two thirds split", "most drawn"],
)
def test_split_words_are_drawn_only_where_they_are_over_two_thirds(bert, train, expected):
    assert draws_split_words(mtls_hf.MTLSTokenizer.from_backbone(bert), train) is expected


def test_a_vocabulary_of_several_scripts_keeps_its_single_characters(bert):
    processor = mtls_hf.MTLSTokenizer.from_backbone(bert)
    processor.word_tokenizer.known_scripts |= {"Hani"}
    assert not draws_split_words(processor, labelled(SPLIT))


@pytest.mark.parametrize(
    ("options", "positions", "layers"),
    [([], 4, 4), (["--max-word-pieces", 3], 10, 6), (["--preset", "plain"], 10, 6)],
    ids=["default", "told", "plain"],
)
def test_a_saved_tagger_draws_the_words_that_its_training_drew(cli, deep, tmp_path, options, positions, layers):
    train, output = write_columns(tmp_path / "train.txt", labelled(SPLIT)), tmp_path / "tagger"
    command = ["finetune", "--backbone", deep, "--train", train, "--output", output, "--max-steps", 1, *options]
    status, _, messages = cli(*command)
    assert status == 0 and ("splits most of the words" in messages) == (not options)
    tagger = mtls_hf.Tagger.from_pretrained(output)
    assert len(tagger.processor(SPLIT, is_split_into_words=True, add_special_tokens=False)["input_ids"]) == positions
    assert tagger.model.config.num_hidden_layers == layers
    assert tagger.model.config.max_word_pieces == tagger.processor.word_tokenizer.max_word_pieces
    assert "already finished" in cli(*command)[2]


def test_a_fresh_processor_that_would_keep_the_pieces_is_refused(bert, tmp_path):
    mtls_hf.finetune(backbone=bert, train=labelled(SPLIT), output=tmp_path, max_steps=1)
    saved, fresh = mtls_hf.Tagger.from_pretrained(tmp_path), mtls_hf.MTLSTokenizer.from_backbone(bert)
    with pytest.raises(mtls_hf.MTLSError, match="max_word_pieces=1"):
        mtls_hf.Tagger(saved.model, fresh)
    with pytest.raises(mtls_hf.MTLSError, match="max_word_pieces=1"):
        pipeline("token-classification", model=saved.model, tokenizer=fresh)("xqz")
    told = mtls_hf.MTLSTokenizer.from_backbone(bert, max_word_pieces=1)
    assert mtls_hf.Tagger(saved.model, told).logits([SPLIT]).equal(saved.logits([SPLIT]))
