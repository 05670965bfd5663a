import json
from functools import partial

import pytest
from support import ENGLISH, invented_sentences, save_backbone, write_columns
from transformers import AutoTokenizer, XLMRobertaTokenizer, pipeline

import mtls_hf
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.planning.head_choice import choose_heads
from mtls_hf.training.planning.plan import Options
from mtls_hf.training.planning.starts import BackboneStart

SPLIT = ["xqz", "zéx", "qqx", "ferry"]  # the tiny vocabulary has only single letters for the first three


@pytest.fixture(scope="module")
def deep(bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    return save_backbone(folder, AutoTokenizer.from_pretrained(bert), "bert", num_hidden_layers=6)


def labelled(words, tag="NOUN"):
    return [mtls_hf.Sentence(words, [tag] * len(words))]


def plan(backbone, train, device="cpu", known_scripts=(), preset="tuned", dev=(), **options):
    start = BackboneStart(backbone, preset, Material(train, choose_heads(train), list(dev)), Options.of(options))
    start.processor.word_tokenizer.known_scripts |= set(known_scripts)
    return start.plan(device)


@pytest.mark.parametrize(
    ("sentences", "tag", "options", "steps"),
    [
        (10, "NOUN", {}, 72),
        (80, "NOUN", {}, 120),  # 12 epochs
        (800, "NOUN", {}, 500),  # 200,000 positions, at 50 a sentence
        (800, "NOUN", {"device": "mps"}, 500),
        (800, "NOUN", {"device": "cuda"}, 1200),
        (1600, "B-LOC", {}, 1250),  # 500,000 positions
        (1600, "B-LOC", {"layers": 6}, 500),
        (800, "NOUN", {"epochs": 2, "max_steps": 300}, 200),
    ],
)
def test_the_length_follows_from_the_data_and_the_hardware(deep, sentences, tag, options, steps):
    assert plan(deep, labelled(["ⲡ"] * 48, tag) * sentences, context_layers=0, **options).as_dict()["steps"] == steps


@pytest.mark.parametrize(
    ("sentences", "tag", "options", "size"),
    [
        (4000, "B-LOC", {}, 35),
        (400, "B-LOC", {}, 15),
        (40, "B-LOC", {}, 8),
        (4000, "NOUN", {}, 8),
        (4000, "B-LOC", {"batch_size": 4}, 4),
    ],
)
def test_short_sentences_with_names_take_larger_steps_if_enough_remain(deep, sentences, tag, options, size):
    train = labelled(["ⲡ"] * 8, tag) * sentences
    assert plan(deep, train, context_layers=0, **options).as_dict()["batch_size"] == size


@pytest.mark.parametrize(
    ("sentences", "tag", "has_trees", "share"),
    [
        (1000, "B-LOC", False, 1),
        (400, "B-LOC", False, 0.5),
        (1000, "NOUN", False, 1),
        (400, "NOUN", False, 0.5),
        (1000, "NOUN", True, 0.5),
    ],
)
def test_a_ready_start_halves_a_fast_run_unless_it_has_many_tags_and_no_trees(sentences, tag, has_trees, share):
    (one,) = labelled(["ⲡ"] * 8, tag)
    if has_trees:
        one.fields = {"upos": one.tags, "head": list("01234567"), "deprel": ["root", *["dep"] * 7]}
    options = {"train": [one] * sentences, "fields": "all" if has_trees else None, "fast": True, "batch_size": 8}
    ready, scratch = (
        mtls_hf.finetune(**options, from_scratch=flag, output="", dry_run=True)["steps"] for flag in (False, True)
    )
    assert ready == pytest.approx(share * scratch, abs=1)


def test_a_backbone_gets_a_context_only_for_a_text_that_it_does_not_know(deep):
    spelling, tuning = plan(deep, labelled(["ⲡ"] * 48) * 800).stages
    assert tuning.recipe.steps == 200  # 80,000 positions
    assert spelling.recipe.steps * spelling.recipe.batch_size > 5 * 800
    for known in plan(deep, labelled(ENGLISH)), plan(deep, labelled(SPLIT), known_scripts=["Grek"]):
        assert (len(known.stages), "context_layers" in known.settings) == (1, False)


def test_a_dry_run_prints_the_plan_that_the_run_then_follows(cli, deep, data, tmp_path):
    command = "finetune", "--backbone", deep, "--train", data / "ner-dev.txt", "--output", tmp_path / "a", "--epochs=1"
    status, output, _ = cli(*command, "--dry-run")
    assert (status, (tmp_path / "a").exists()) == (0, False)
    assert "Training 4 layers for 4 steps of 8 sentences" in output
    assert output in cli(*command)[2]
    record = json.loads((tmp_path / "a/training.json").read_bytes())
    assert (record["layers"], record["steps"]) == (4, 4)


def test_a_tagger_keeps_its_field_and_scheme_after_sentences_without_entities(ner_model, tmp_path):
    mtls_hf.finetune(model=ner_model, train=labelled(["ⲡ"], "O"), output=tmp_path, max_steps=1)
    head = mtls_hf.Tagger.from_pretrained(tmp_path).head
    assert (head.field.is_entities, head.is_strict, head.labels) == (True, True, ("B-LOC", "I-LOC", "O"))


def test_the_field_is_saved_and_holds_only_for_its_labels(bert, tmp_path):
    # Only the counts show that these are entities: such short tags could be parts of speech.
    mtls_hf.finetune(backbone=bert, train=[mtls_hf.Sentence(SPLIT, list("OOOP"))], output=tmp_path, max_steps=1)
    assert mtls_hf.Tagger.from_pretrained(tmp_path).head.metric == "f1"
    assert mtls_hf.MTLSConfig.from_pretrained(tmp_path, id2label={0: "NOUN", 1: "VERB"}).head.field[:2] == (
        "upos",
        False,
    )


def test_all_training_files_are_learned_if_their_tags_are_of_one_kind(bert, data, tmp_path):
    options = {"backbone": bert, "output": tmp_path, "max_steps": 1}
    with pytest.raises(mtls_hf.MTLSError, match=r"ner-dev.txt' has another kind of tags"):
        mtls_hf.finetune(train=[data / "dev.txt", data / "ner-dev.txt"], **options)
    assert mtls_hf.finetune(train=[data / "dev.txt", data / "test.txt"], **options)["train"]["sentences"] == 65


def test_unlabelled_words_are_counted_and_neither_learned_nor_scored(bert, pos_model, tmp_path, caplog):
    partly = [mtls_hf.Sentence(["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", "."], ["NOUN", "_", "PUNCT"]), mtls_hf.Sentence(["ⲡ"], ["_"])]
    file = write_columns(tmp_path / "partly.txt", partly)
    planned = mtls_hf.finetune(backbone=bert, train=file, output=tmp_path / "a", dry_run=True, from_scratch=True)
    assert planned["labels"] == ["NOUN", "PUNCT"]
    assert "2 of the 4 words in the training data are not labelled" in caplog.text
    for from_text in False, True:
        result = mtls_hf.evaluate(pos_model, file, from_text=from_text)
        assert (result["score"], result["words"]) == (100, 2)


frozen_plan = partial(plan, preset="frozen")


def test_sentences_are_held_back_only_where_there_are_enough_and_no_dev_data():
    many = invented_sentences(1000, seed=0)
    plans = frozen_plan(None, many), frozen_plan(None, many[:999]), frozen_plan(None, many, dev=many[:1])
    assert [(bool(plan.held_back), plan.stages[0].ends_when_converged) for plan in plans] == [
        (True, True),
        (False, False),
        (False, True),
    ]


def test_rare_spellings_are_hidden_only_in_many_labelled_words_without_a_backbone(deep):
    many = labelled(["ⲡ"] * 20) * 500
    listed = BackboneStart(None, "fast", Material(many[:5], choose_heads(many), invented=many), Options.of({}))
    plans = frozen_plan(None, many), frozen_plan(None, many[1:]), frozen_plan(deep, many), listed.plan("cpu")
    assert [plan.stages[0].hides_rare_spelling for plan in plans] == [True, False, False, False]


def test_a_large_parser_keeps_more_of_a_ready_start():
    (one,) = labelled(["ⲡ"] * 2)
    one.fields = {"upos": one.tags, "head": ["0", "1"], "deprel": ["root", "dep"]}
    cases = ("all", False), ("all", True), ("upos", False)
    options = {"train": [one] * 5000, "dev": [one], "fast": True, "output": "", "dry_run": True}
    plans = [mtls_hf.finetune(fields=fields, from_scratch=flag, **options) for fields, flag in cases]
    assert [plan["stages"][0]["decay_share"] for plan in plans] == [0.3, 1, 1]


def test_a_large_corpus_gets_fewer_frozen_layers_and_still_a_whole_pass(deep, monkeypatch):
    monkeypatch.setattr("mtls_hf.training.planning.frozen._FROZEN_WORK", 5 * 5000)
    monkeypatch.setattr("mtls_hf.training.planning.budgets._MOST_WORDS", 100)
    small, large = (frozen_plan(deep, labelled(["ⲡ"] * 3) * count, dev=labelled(["ⲡ"])) for count in (10, 1000))
    assert (small.layers, large.layers) == (6, 5)
    assert large.as_dict()["epochs"] >= 1


def test_a_reader_is_pretrained_only_for_a_run_that_draws_words(bert):
    covered = labelled(["xq", *ENGLISH[:1]]) * 2
    assert [plan(bert, train).pretrains_reader for train in (covered, invented_sentences(2, 0))] == [False, True]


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
    assert (plan(bert, train).settings["max_word_pieces"] == 1) is expected


def test_a_vocabulary_of_several_scripts_keeps_its_single_characters(bert):
    assert plan(bert, labelled(SPLIT), known_scripts=["Hani"]).settings["max_word_pieces"] > 1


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
    assert (mtls_hf.Tagger(saved.model, told).logits([SPLIT]) == saved.logits([SPLIT])).all()


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_a_trained_backbone_gets_no_piece_that_is_only_a_space(bert, tmp_path, is_pretrained):
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁a", "▁1", "2", ".", "<mask>"]
    tokenizer = XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    backbone, train = save_backbone(tmp_path / "xlm-r", tokenizer, "xlm-roberta"), labelled(["1", "2", "."])
    stock = mtls_hf.MTLSTokenizer.from_backbone(backbone)
    assert stock("1 2 .").tokens()[1:-1] == ["▁1", "▁", "2", "▁", "."]
    assert not plan(bert, train).settings["skips_lone_spaces"]
    for options in {"preset": "plain"}, {"skips_lone_spaces": False}:
        dry = mtls_hf.finetune(backbone=backbone, train=train, output=tmp_path / "no", dry_run=True, **options)
        assert not dry["skips_lone_spaces"]

    start = {"backbone": backbone}
    if is_pretrained:
        mtls_hf.pretrain(backbone, tmp_path / "base", max_steps=1)
        start = {"model": tmp_path / "base"}
    mtls_hf.finetune(**start, train=train, output=tmp_path / "model", max_steps=1)
    tagger = mtls_hf.Tagger.from_pretrained(tmp_path / "model")
    for batch in tagger.processor("1 2 ."), tagger.processor(train[0].words, is_split_into_words=True):
        assert batch.tokens()[1:-1] == ["▁1", "2", "."]
    with pytest.raises(mtls_hf.MTLSError, match="skips_lone_spaces"):
        tagger.model(**stock("1 2 .", return_tensors="pt"))
