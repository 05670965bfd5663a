"""The `paper` preset against its equations. Eq. 1-4 are in test_model.py, and the losses alone in test_losses.py."""

import json
from functools import partial
from math import exp, log
from random import Random

import numpy as np
import pytest
import torch
from support import COPTIC, ENGLISH, MIXED, encode, invented_sentences
from torch import nn
from torch.testing import assert_close
from transformers import AutoModel, AutoTokenizer, BertConfig

import mtls_hf
from mtls_hf import MTLSConfig, MTLSForTokenClassification, MTLSModel, MTLSTokenizer
from mtls_hf.model import sentence_reader
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.model.sentence_reader import SentenceReader, sinusoids, word_positions
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.presets import ABLATIONS, PRESETS
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.render.strips import StripRenderer
from mtls_hf.training.planning.recipes import method_for


@pytest.fixture(scope="module")
def strips(backbone):
    return MTLSTokenizer.from_backbone(backbone, "paper")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text(" ".join(ENGLISH), encoding="utf-8")
    return tmp_path / "text.txt"


def strip(processor, word):
    patches = np.frombuffer(processor.word_tokenizer.renderer.render(word), np.uint8)
    return np.hstack(patches.reshape(-1, 16, 16))


def test_a_word_is_one_strip_cut_every_16_pixels(strips):
    assert [strip(strips, word).shape[1] // 16 for word in ("in", "illicit", "harbours", "w" * 9000)] == [1, 2, 4, 20]
    # Shaped whole, the three letters join, so no column between them is blank.
    inked = strip(strips, "ببب").any(0).nonzero()[0]
    assert inked.tolist() == list(range(len(inked)))


@pytest.mark.parametrize("word", ["", " ", "\u200d", "a" + " " * 30 + "b", "aⲡ廣\U0010fffd", "\u00ad", "\u0301"])
def test_any_word_has_a_patch_and_no_patch_is_blank(strips, word):
    patches = encode(strips, [word])["patches"][0]
    assert len(patches)
    assert patches.any(1).all()


def test_the_base_reader_has_the_papers_size():
    config = MTLSConfig(text_config=BertConfig(), reader_width=768, reader_intermediate_size=2048, **PRESETS["paper"])
    with torch.device("meta"):
        weights = sum(parameter.numel() for parameter in SentenceReader(config).parameters())
    # The authors' convolution has three colour channels and no bias. Ours has one, and a bias.
    assert weights == 85_668_872 - 2 * 256 * 768 + 768


def copy_layer(ours, theirs):
    attentions = [(ours.to_itself, theirs.self_attn, theirs.norm1)]
    if ours.to_memory is not None:
        attentions.append((ours.to_memory, theirs.multihead_attn, theirs.norm2))
    pairs = [(ours.expand, theirs.linear1), (ours.project, theirs.linear2)]
    pairs.append((ours.norm, theirs.norm2 if ours.to_memory is None else theirs.norm3))
    for attention, stock, norm in attentions:
        stock.in_proj_weight.data = torch.cat([attention.to_queries.weight, attention.to_keys_and_values.weight])
        stock.in_proj_bias.data = torch.cat([attention.to_queries.bias, attention.to_keys_and_values.bias])
        pairs += [(attention.merge, stock.out_proj), (attention.norm, norm)]
    for source, target in pairs:
        target.load_state_dict(source.state_dict())


@pytest.mark.parametrize("knows_words", [True, False])
def test_the_reader_is_a_patch_convolution_and_torchs_own_transformer(bert, knows_words):
    model = MTLSModel.from_backbone(bert, "paper", word_positions=knows_words)
    reader, processor = model.embeddings.reader, MTLSTokenizer.from_backbone(bert, "paper")
    stock = nn.Transformer(32, 8, 6, 6, model.config.reader_intermediate_size, batch_first=True).eval()
    for ours, theirs in zip(
        [*reader.encoder.layers, *reader.decoder.layers], [*stock.encoder.layers, *stock.decoder.layers], strict=True
    ):
        copy_layer(ours, theirs)

    pixels = [torch.tensor(strip(processor, word)) / 255 for word in ("harbours", "in", "ⲛⲟⲩⲧⲉ")]
    kernel = reader.symbolic.weight.view(32, 1, 16, 16)
    symbolic = nn.functional.conv2d(torch.hstack(pixels)[None], kernel, reader.symbolic.bias, stride=16)[:, 0].T
    numbers, counts = torch.arange(len(symbolic)), torch.tensor([word.shape[1] // 16 for word in pixels])
    positions = 0.3 * word_positions(numbers, counts, 32) if knows_words else 0.1 * sinusoids(numbers, 32)
    meta = (reader.selective(symbolic) + positions)[None]
    generated = stock.decoder(stock.encoder(meta), memory=meta)[0]

    batch = encode(processor, ["harbours", "in", "ⲛⲟⲩⲧⲉ"])
    embedded = model(**batch, output_hidden_states=True).hidden_states[0][0]
    assert_close(embedded[1:-1], generated[[0, 4, 5]])  # each word's first patch, straight to the layers


def test_a_checkpoint_of_format_3_keeps_its_plain_positions(bert):
    saved = MTLSConfig.from_backbone(bert, "paper").to_dict() | {"format_version": 3}
    del saved["word_positions"]
    assert not MTLSModel(MTLSConfig.from_dict(saved)).embeddings.reader.has_word_positions


def test_a_patch_knows_its_word_and_its_place_from_both_ends():
    # Two sentences, with words of 2 and 1 patches and a word of 2.
    codes = word_positions(torch.tensor([0, 1, 2, 0, 1]), torch.tensor([2, 1, 2]), 64).split([16, 8, 8, 32], dim=1)
    for code, numbers in zip(codes, ([0, 0, 1, 0, 0], [0, 1, 0, 0, 1], [1, 0, 0, 1, 0]), strict=False):
        are_equal = torch.tensor(numbers)[:, None] == torch.tensor(numbers)
        assert_close(code @ code.T, are_equal * code.shape[1] / 2)
    assert not codes[3].any()


@pytest.mark.parametrize(("start", "are_alike"), [(sentence_reader.RESIDUAL_START, False), (1.0, True)])
def test_a_new_reader_tells_words_apart_unless_it_starts_at_the_usual_size(monkeypatch, start, are_alike):
    monkeypatch.setattr(sentence_reader, "RESIDUAL_START", start)
    sizes = {"reader_width": 128, "reader_intermediate_size": 256, "word_positions": False}
    reader = SentenceReader(MTLSConfig(text_config=BertConfig(hidden_size=128), **PRESETS["paper"] | sizes)).eval()
    reset_own_weights(reader)
    patches, counts = pack_words(list(map(StripRenderer(bundled_fonts(), 20).render, MIXED)))
    vectors = nn.functional.normalize(reader(patches, counts, torch.zeros(len(counts))))
    likeness = (vectors @ vectors.T).mean()
    assert likeness > 0.98 if are_alike else likeness < 0.8


def test_the_pretraining_loss_is_the_sum_of_the_two_losses(bert, monkeypatch):
    imitation = mtls_hf.Imitation(MTLSModel.from_backbone(bert, "paper"))
    hidden, generated = torch.tensor([[1.0, 3.0], [1.0, 1.0]]).log(), torch.tensor([[2.0, 0.0], [3.0, 4.0]])
    teacher = torch.tensor([[log(3), 0.0], [0.0, log(9)]])  # softmax (3/4, 1/4) and (1/10, 9/10); unit (1, 0), (0, 1)
    monkeypatch.setattr(imitation.reader, "encode", lambda *_: (hidden, generated))

    distribution = (0.25 * log(1 / 3) + 0.75 * log(3) + 0.5 * log(5) + 0.5 * log(5 / 9)) / 2
    first = -log(exp(1 / 0.2) / (exp(0 / 0.2) + exp(0.6 / 0.2)))
    second = -log(exp(0.8 / 0.2) / (exp(0.6 / 0.2) + exp(0.6 / 0.2)))
    loss = imitation(None, None, teacher, torch.arange(2), torch.zeros(2))
    assert loss.item() == pytest.approx(distribution + (first + second) / 2, rel=1e-5)


def test_a_words_teacher_is_the_embedding_modules_output_at_its_first_piece(backbone, strips):
    sentences = [["ferry", "boats", "left"], ["dawn"]]
    batch = mtls_hf.TeacherSentences(backbone, strips, sentences).collate([1, 0])
    spelt = AutoTokenizer.from_pretrained(backbone)(" ferry boats left", return_tensors="pt")
    embedded = AutoModel.from_pretrained(backbone).embeddings(spelt["input_ids"])[0]
    assert len(embedded) > 5
    assert_close(batch["teacher"][1:], embedded[[1, 2, -2]])
    assert batch["sentence_of_word"].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_and_other_sentences_change_nothing(backbone, strips, side):
    model, sentences = MTLSForTokenClassification.from_backbone(backbone, "paper"), [MIXED, [], ["ⲛⲟⲩⲧⲉ" * 9], COPTIC]
    batch = encode(strips, *sentences, padding_side=side)
    for words, logits, mask in zip(sentences, model(**batch).logits, batch["attention_mask"], strict=True):
        assert_close(logits[mask.bool()], model(**encode(strips, words)).logits[0])


def test_a_words_vector_depends_on_its_later_patches_and_on_its_sentence(bert):
    reader = MTLSModel.from_backbone(bert, "paper").embeddings.reader
    render = MTLSTokenizer.from_backbone(bert, "paper").word_tokenizer.renderer.render
    vectors = [
        reader(*pack_words(list(map(render, words))), torch.zeros(len(words)))[0]
        for words in (["harbour"], ["harbours"], ["harbour", "wall"])
    ]
    assert not any(torch.allclose(vectors[0], other, atol=1e-6) for other in vectors[1:])


def test_it_runs_in_bf16_and_trains_every_part(bert):
    model = MTLSForTokenClassification.from_backbone(bert, "paper")
    batch = encode(MTLSTokenizer.from_backbone(bert, "paper"), MIXED, COPTIC)
    with torch.autocast("cpu"):
        with torch.no_grad():
            assert model(**batch).logits.isfinite().all()
        loss = model(**batch, labels=batch["attention_mask"]).loss
    loss.backward()
    assert all(parameter.grad.any() for parameter in model.mtls.embeddings.reader.parameters())


def test_the_commands_pretrain_finetune_and_tag(cli, backbone, text, data, tmp_path):
    options = "--backbone", backbone, "--preset", "paper", "--text", text
    assert cli("pretrain", *options, "--output", tmp_path / "base", "--max-steps", 30)[0] == 0
    losses = json.loads((tmp_path / "base" / "training.json").read_bytes())["losses"]
    assert losses[-1] < losses[0]
    for name, start in (("continued", ("--model", tmp_path / "base")), ("direct", options)):
        status, _, _ = cli(
            "finetune", *start, "--train", data / "dev.txt", "--output", tmp_path / name, "--max-steps=2"
        )
        assert status == 0
        assert mtls_hf.evaluate(tmp_path / name, data / "test.txt")["words"] > 100
        assert len(mtls_hf.inspect(text, model=tmp_path / name, backbone=backbone, picture=None)["shown"]) == 20


@pytest.mark.parametrize("command", ["pretrain", "finetune"])
def test_it_asks_for_a_text(cli, bert, data, tmp_path, command):
    train = ["--train", data / "dev.txt"] * (command == "finetune")
    options = command, "--backbone", bert, "--preset", "paper", "--output", tmp_path / "model", *train
    assert "--text" in cli(*options)[2]
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("device", "pretraining", "finetuning", "share"),
    [("cuda", (30_000, 128, 5e-5), (15_000, 64, 5e-5), 1), ("cpu", (400, 8, 5e-5), (600, 8, 5e-5), 6)],
)
def test_a_gpu_gets_the_papers_settings_and_a_cpu_a_short_schedule(bert, device, pretraining, finetuning, share):
    method = method_for(MTLSConfig(text_config=BertConfig(), **PRESETS["paper"]), device)
    assert (method.pretraining, method.finetuning) == (pretraining, finetuning)

    model = MTLSForTokenClassification.from_backbone(bert, "paper")
    shares, layer = method.rate_shares(model), model.mtls.embeddings.reader.decoder.layers[0]
    assert shares[layer.expand.weight] == shares[model.classifier.weight] == share
    assert shares[layer.project.weight] == shares[layer.to_memory.merge.bias] == 1
    assert not shares.keys() & set(model.mtls.encoder.parameters())


def test_a_run_of_the_short_schedule_is_not_taken_for_one_of_the_papers(bert, text, tmp_path, monkeypatch):
    run = partial(mtls_hf.pretrain, bert, tmp_path / "base", preset="paper", text=text, max_steps=1, batch_size=2)
    run()
    monkeypatch.setattr("mtls_hf.training.planning.recipes.is_large_device", lambda _: True)
    with pytest.raises(mtls_hf.MTLSError, match="already holds"):
        run()


def test_the_short_schedule_learns_an_ending_that_lies_beyond_the_first_patch(bert, tmp_path):
    stems, endings = ["ⲙⲙ" * size + letter for size in (2, 3) for letter in "ⲁⲃⲅⲇⲕⲗⲛⲡ"], {"ⲱⲱⲱ": "A", "ⲓⲓⲓⲓⲓⲓ": "B"}
    random = Random(0)

    def sentences(count):
        rows = ([(random.choice(stems), *random.choice([*endings.items()])) for _ in range(4)] for _ in range(count))
        return [mtls_hf.Sentence([stem + end for stem, end, _ in row], [tag for *_, tag in row]) for row in rows]

    start = {"backbone": bert, "preset": "paper", "ablation": "no-pretraining", "spatial_layers": 2}
    record = mtls_hf.finetune(**start, train=sentences(400), dev=sentences(30), output=tmp_path, max_steps=150)
    assert record["score"] > 90


@pytest.mark.parametrize("preset", ["tuned", "paper"])
def test_each_ablation_gives_a_model_of_its_own(bert, text, tmp_path, preset):
    readers = {}
    for ablation in (None, *ABLATIONS.keys() - {"no-glyphs", "no-spelling"}):
        start = {"backbone": bert, "preset": preset, "ablation": ablation}
        if ablation != "no-pretraining":
            mtls_hf.pretrain(**start, output=tmp_path / f"{ablation}-base", text=text, max_steps=2)
            start = {"model": tmp_path / f"{ablation}-base"}
        mtls_hf.finetune(**start, train=invented_sentences(4, 0), output=tmp_path / str(ablation), max_steps=1)
        readers[ablation] = MTLSModel.from_pretrained(tmp_path / str(ablation)).embeddings.reader.state_dict()
    assert len({reader["symbolic.weight"].sum().item() for reader in readers.values()}) == len(readers)
    parts = {ablation: {name.split(".")[0] for name in reader} for ablation, reader in readers.items()}
    assert parts[None] - parts["no-selective"] == {"selective"}
    assert parts["symbolic-only"] <= {"symbolic", "project", "blend", "spread"}


def test_gradient_checkpointing_covers_the_reader(bert):
    model, calls = MTLSForTokenClassification.from_backbone(bert, "paper").train(), []
    model.gradient_checkpointing_enable()
    model.mtls.embeddings.reader.decoder.layers[0].register_forward_pre_hook(lambda *_: calls.append(1))
    batch = encode(MTLSTokenizer.from_backbone(bert, "paper"), COPTIC)
    model(**batch, labels=batch["attention_mask"]).loss.backward()
    assert len(calls) == 2
