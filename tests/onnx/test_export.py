"""An export must tag as its checkpoint does. Tracing takes seconds, so each model here has several peculiarities."""

import json
import pickle
import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from multilingual_support import trimmed_backbone
from support import COPTIC, MIXED, SMALL_CONTEXT, invented_sentences, refusal, run_python, save_other_backbone

import mtls_hf
from mtls_hf import MTLSError, MTLSForTokenClassification, MTLSTokenizer, Tagger
from mtls_hf.onnx.runtime import ExportedNetwork

SENTENCES = [MIXED, [], ["."], COPTIC * 130, ["", " ", "q" * 70, "x1@y.z", "\u200b", "[SEP]"], MIXED[::-1]]


def assert_same_logits(checkpoint, exported):
    expected = Tagger.from_pretrained(checkpoint, onnx=False).logits(SENTENCES)
    assert expected.std(0).min() > 0.01  # or any network would pass
    np.testing.assert_allclose(exported.logits(SENTENCES), expected, atol=1e-3)


@pytest.fixture(scope="module")
def exported(parser_model, tmp_path_factory):
    mtls_hf.export(parser_model, folder := tmp_path_factory.mktemp("export"), int8=False)
    return folder


@pytest.fixture(scope="module")
def both_parsers(parser_model, exported):
    return Tagger.from_pretrained(parser_model, onnx=False), Tagger.from_pretrained(exported)


@pytest.mark.parametrize("name", ["pos_model", "frozen_model"])
def test_a_trained_model_gives_the_same_logits(name, request):
    checkpoint = request.getfixturevalue(name)
    tagger = Tagger.from_pretrained(checkpoint, int8=False)
    assert isinstance(tagger.network, ExportedNetwork)
    assert_same_logits(checkpoint, tagger)


@pytest.mark.parametrize(
    ("model_type", "preset", "more"),
    [
        ("roberta", "paper", {"spatial_layers": 1}),
        ("albert", "glyph", {"ablation": "symbolic-only", "use_spelling": True, "spelling_rows": 64}),
        ("modernbert", "plain", {}),
    ],
)
def test_other_backbones_and_presets_do_too(bert, roberta, tmp_path, model_type, preset, more):
    backbone = roberta if model_type == "roberta" else save_other_backbone(tmp_path / "backbone", bert, model_type)
    MTLSForTokenClassification.from_backbone(backbone, preset, 1, **more).save_pretrained(tmp_path / "model")
    MTLSTokenizer.from_backbone(backbone, preset, **more).save_pretrained(tmp_path / "model")
    assert_same_logits(tmp_path / "model", Tagger.from_pretrained(tmp_path / "model", onnx=True))


def test_the_default_parser_over_a_trimmed_backbone_gives_the_same_trees(cli, treebank, tmp_path):
    train, model = treebank / "train.conllu", tmp_path / "model"
    backbone = trimmed_backbone(tmp_path / "backbone", scripts=["Cyrl"])
    options = {"preset": "frozen", "fields": "all", "epochs": 3, "learning_rate": 2e-4, **SMALL_CONTEXT}
    mtls_hf.finetune(backbone=backbone, train=train, output=model, **options)
    expected = cli("predict", "--model", model, "--no-onnx", train)[:2]
    assert expected[1].count("\tnsubj\t") > 50
    assert cli("predict", "--model", model, train)[:2] == expected

    tagger, words = Tagger.from_pretrained(model, onnx=None), mtls_hf.read_labelled(train)[0].words
    assert isinstance(tagger.network, ExportedNetwork)
    assert not tagger.network.is_small
    assert {*map(tagger.processor.word_tokenizer.is_covered, words)} == {True, False}  # spelt, and drawn
    for ours, theirs in zip(
        *(one.head_scores([words]) for one in (tagger, Tagger.from_pretrained(model, onnx=False))), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.lists(st.text(max_size=5) | st.sampled_from([*MIXED, "погздил", "Мнпян"]), max_size=9), max_size=4))
def test_any_words_get_the_same_fields(both_parsers, sentences):
    theirs, ours = ([sentence.fields for sentence in tagger.annotate(sentences)] for tagger in both_parsers)
    assert ours == theirs


def test_predict_changes_no_field_by_running_an_export(cli, parser_model, exported, treebank):
    expected = cli("predict", "--model", parser_model, "--no-onnx", treebank / "train.conllu")[:2]
    assert expected[1].count("\tVERB\t") > 100
    assert cli("predict", "--model", exported, treebank / "train.conllu")[:2] == expected
    assert_same_logits(parser_model, Tagger.from_pretrained(exported))
    scores = [
        mtls_hf.evaluate(model, treebank / "test.conllu", int8=False)["scores"] for model in (parser_model, exported)
    ]
    assert scores[0] == scores[1]


def test_by_default_predict_gives_the_same_tags_and_from_then_on_loads_no_torch_and_leaves_no_trace(
    cli, pos_model, data, tmp_path, monkeypatch
):
    command = "predict", "--model", pos_model, data / "test.txt"
    expected = cli(*command, "--no-onnx")[1]
    assert cli(*command)[:2] == (0, expected)
    script = "import sys; from mtls_hf.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    for name in "ORT_DISABLE_TELEMETRY", "CI", "XDG_CACHE_HOME", "XDG_DATA_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    tagged, _, modules = run_python("-c", script, *command, encoding="utf-8").rstrip().rpartition("\n")
    assert not list(tmp_path.iterdir())  # where ONNX Runtime's telemetry would keep a device ID
    assert tagged.split() == expected.split() != []
    assert {"torch", "transformers", "onnxscript", "onnxruntime"} & {*modules.split()} == {"onnxruntime"}


def test_threads_processes_and_a_full_word_cache_change_nothing(both_parsers, treebank, tmp_path, monkeypatch):
    tagger = pickle.loads(pickle.dumps(both_parsers[1]))  # as a worker gets it on macOS and Windows
    sentences = [sentence.words for sentence in mtls_hf.read_labelled(treebank / "train.conllu")]
    (text := tmp_path / "text.txt").write_text("\n".join(map(" ".join, sentences)), encoding="utf-8")
    expected = both_parsers[0].tag(sentences), list(mtls_hf.predict(both_parsers[0], text))
    monkeypatch.setattr("mtls_hf.onnx.word_cache.CACHED_BYTES", 9000)
    monkeypatch.setattr("mtls_hf.tagger.tagging.GROUP_WORDS", 20)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert (tagger.tag(sentences), list(mtls_hf.predict(tagger, text, workers=2, chunk_words=50))) == expected
    assert len(tagger.network._words._rows) < 100


@pytest.mark.parametrize("bad", [b"x" * 20_000, b"\xff\xfe"])
def test_workers_give_all_that_came_before_a_bad_line_and_name_it(both_parsers, tmp_path, bad):
    (text := tmp_path / "text.txt").write_bytes("Мнпян погздил.\n".encode() * 2000 + bad)
    given = {1: [], 2: []}
    for workers, sentences in given.items():
        with pytest.raises(MTLSError, match=r"line 2,?001"):
            sentences += mtls_hf.predict(both_parsers[1], text, workers=workers, chunk_words=300)
    assert given[1] == given[2]
    assert len(given[2]) > 1800


@pytest.mark.parametrize("name", ["fast_model", "frozen_model"])
def test_int8_is_close_to_float(name, request, cli, data):
    checkpoint, sentences = request.getfixturevalue(name), [sentence.words for sentence in invented_sentences(9, 5)]
    exact, rounded = (Tagger.from_pretrained(checkpoint, int8) for int8 in (False, True))
    assert 1e-5 < abs(exact.logits(sentences) - rounded.logits(sentences)).max() < 0.3
    torch.testing.assert_close(rounded.encoder.encode([MIXED]), exact.encoder.encode([MIXED]))
    command = "predict", "--model", checkpoint, data / "ner-test.txt", "--label-column", "2"
    assert cli(*command, "--int8")[:2] == cli(*command, "--no-onnx")[:2]


@pytest.mark.parametrize("name", ["parser_model", "frozen_model"])
@pytest.mark.parametrize("rounding", ["rows", "blocks"])
def test_in_int8_a_sentence_gets_the_very_same_scores_in_any_batch(request, monkeypatch, name, rounding):
    monkeypatch.setattr("mtls_hf.onnx.graphs.bears_int8", lambda name: rounding == "rows")
    sentences = [MIXED, ["."], *(one.words for one in invented_sentences(40, 5))]
    together, alone = (Tagger.from_pretrained(request.getfixturevalue(name), int8=True) for _ in range(2))
    each = zip(*(alone.head_scores([words]) for words in sentences), strict=True)
    for scores, parts in zip(together.head_scores(sentences), each, strict=True):
        np.testing.assert_array_equal(scores, np.concatenate(parts))


def test_only_a_model_that_says_so_runs_in_int8_by_default(fast_model, frozen_model):
    def is_rounded(model, **options):
        ours, exact = (Tagger.from_pretrained(model, **own).logits([COPTIC]) for own in (options, {"onnx": False}))
        return abs(ours - exact).max() > 1e-4

    released = Path(__file__).parents[1] / "checkpoints" / "format-5"
    assert [is_rounded(model) for model in (fast_model, frozen_model, released)] == [True, False, False]
    assert not is_rounded(fast_model, int8=False)
    assert not is_rounded(fast_model, dtype="float32")


def test_an_export_is_rounded_as_its_checkpoint_is_and_is_as_readable_as_any_new_file(fast_model, tmp_path):
    mtls_hf.export(fast_model, tmp_path)
    ours, theirs = (Tagger.from_pretrained(model).logits(SENTENCES) for model in (tmp_path, fast_model))
    np.testing.assert_array_equal(ours, theirs)
    (tmp_path / "new").touch()
    assert len({stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()}) == 1


def test_an_export_opens_where_its_files_are_links_as_in_the_hubs_cache(exported, both_parsers, tmp_path):
    (tmp_path / "snapshot").mkdir()
    for number, file in enumerate(exported.iterdir()):  # large files lie apart from small ones there
        (tmp_path / f"blobs-{number}").mkdir()
        (tmp_path / "snapshot" / file.name).symlink_to(shutil.copy(file, tmp_path / f"blobs-{number}" / "blob"))
    assert (Tagger.from_pretrained(tmp_path / "snapshot").logits([MIXED]) == both_parsers[1].logits([MIXED])).all()


def test_a_failure_of_onnx_runtime_is_named_as_one(exported, monkeypatch):
    monkeypatch.setattr("onnxruntime.InferenceSession", lambda *_, **__: 1 / 0)
    with pytest.raises(MTLSError, match=r"ONNX Runtime \S+ cannot open sentences.onnx: 'division by zero'"):
        Tagger.from_pretrained(exported)


@pytest.mark.parametrize(
    ("old", "new"), [('"NOUN"', '"NOUM"'), ('"checksum"', '"checksun"'), ('version": 3', 'version": 1')]
)
def test_a_changed_config_is_refused_but_not_other_line_ends(exported, tmp_path, old, new):
    file = shutil.copytree(exported, tmp_path / "copy") / "config.json"
    file.write_text(file.read_text(), newline="\r\n")
    Tagger.from_pretrained(file.parent)
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(MTLSError, match=r"damaged: 'config\.json'"):
        Tagger.from_pretrained(file.parent)


def test_an_export_holds_no_lookup_and_no_path_of_the_machine(exported):
    assert not (exported / "lookup.json").exists()
    for file in exported.glob("*.onnx"):
        assert b".py" not in file.read_bytes()


@pytest.mark.parametrize("name", ["words.onnx.data", "heads.onnx", "splitter.json", "config.json"])
def test_a_damaged_export_is_refused(cli, exported, treebank, tmp_path, name):
    file = shutil.copytree(exported, tmp_path / "copy") / name
    file.write_bytes(file.read_bytes()[:-64] + bytes(64))
    assert "damaged" in refusal(cli("predict", "--model", file.parent, treebank / "test.conllu"))


def test_what_an_export_cannot_do_gets_a_message(cli, parser_model, exported, treebank, tmp_path):
    file, output = treebank / "test.conllu", ("--output", tmp_path / "new")
    assert "is an export" in refusal(cli("finetune", "--model", exported, "--train", file, *output))
    assert "is an export" in refusal(cli("export", "--model", exported, *output))
    assert "already holds" in refusal(cli("export", "--model", parser_model, "--output", parser_model))
    assert "without --int8" in refusal(cli("predict", "--model", exported, "--int8", file))
    with pytest.raises(MTLSError, match="Give the checkpoint"):
        Tagger.from_pretrained(exported).encoder.encode([MIXED])
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mtls-onnx", "export_version": 99}))
    assert "Upgrade" in refusal(cli("predict", "--model", tmp_path, file))
