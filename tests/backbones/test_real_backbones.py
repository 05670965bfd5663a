"""These download from the Hub: five models, and the tokenizers of two more."""

import codecs

import pytest
import torch
from safetensors.torch import load_file
from support import ENGLISH, encode, invented_sentences, save_backbone, write_columns
from transformers import AutoConfig, AutoModel, AutoTokenizer

import mtls_hf
from mtls_hf import MTLSModel, MTLSTokenizer
from mtls_hf.backbones.catalogue import LABSE, XLM_R
from mtls_hf.backbones.choice import choose_backbone
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import TrimmedBackbone
from mtls_hf.encode.vocabulary import known_scripts
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.translation.linking import Linker

TEXT = " ".join(ENGLISH[:20]) + " Naïve résumés cost $1,234.50; they're overpriced."


def assert_same_states(backbone, processor, model):
    theirs = AutoModel.from_pretrained(backbone)(**AutoTokenizer.from_pretrained(backbone)(TEXT, return_tensors="pt"))
    ours = model(**processor(TEXT, return_tensors="pt"))
    torch.testing.assert_close(ours.last_hidden_state, theirs.last_hidden_state)


@pytest.mark.parametrize("backbone", ["bert-base-cased", "roberta-base"])
def test_the_shipped_reader_imitates_its_backbone_and_leaves_english_alone(backbone):
    model, processor = MTLSModel.from_backbone(backbone), MTLSTokenizer.from_backbone(backbone)
    assert processor.word_tokenizer.known_scripts == {"Latn"}
    assert_same_states(backbone, processor, model)

    words, reader = mtls_hf.TeacherWords(backbone, processor), model.embeddings.reader
    batch = words.collate(range(0, len(words), 100))
    generated = reader.generate(reader.pool(reader.embed_patches(batch["patches"]), batch["counts"]))
    assert torch.cosine_similarity(generated, batch["teacher"]).mean() > 0.45  # an untrained reader has 0

    for letters in "的是在人有中大为上个国我以要他时来用们生", "이다는의에을가하고지한기로서사은도를대자":
        batch = encode(processor, list(letters))
        vectors = model.embeddings.embed_words(batch["input_ids"], batch["patches"], batch["patch_counts"])[0, 1:-1]
        assert torch.pdist(torch.nn.functional.normalize(vectors)).mean() > 1.25  # unrelated ones are 1.41 apart

    drawn = encode(processor, "ⲁϥⲥⲱⲧⲙ ⲉⲡⲛⲟⲩⲧⲉ தமிழ் எழுத்துக்கள் 廣東話 香港人 العربية مكتوبة አማርኛ 한국어 ελληνικά".split())
    model(**drawn).last_hidden_state[..., 0].sum().backward()
    assert reader.selective.experts.grad.flatten(1).any(1).all()


@pytest.mark.parametrize(
    ("name", "covers_tamil"),
    [("bert-base-multilingual-cased", True), (XLM_R.name, True), ("distilroberta-base", False)],
)
def test_a_real_vocabulary_decides_coverage_and_trains(tmp_path, monkeypatch, name, covers_tamil):
    config = AutoConfig.from_pretrained(name)
    sizes = {key: getattr(config, key) for key in ("max_position_embeddings", "type_vocab_size", "pad_token_id")}
    backbone = save_backbone(tmp_path / "backbone", AutoTokenizer.from_pretrained(name), config.model_type, **sizes)
    processor = MTLSTokenizer.from_backbone(backbone)
    assert_same_states(backbone, processor, MTLSModel.from_backbone(backbone))
    is_glyph = [encode(processor, [word])["input_ids"][0, 1] == processor.unk_token_id for word in ("தமிழ்", "ⲛⲟⲩⲧⲉ")]
    assert is_glyph == [not covers_tamil, True]

    mtls_hf.pretrain(backbone, tmp_path / "base", max_steps=2)
    train = invented_sentences(100, seed=0)
    monkeypatch.setattr("mtls_hf.training.engine.loop.CHECKPOINTS", 1)  # each would save the whole vocabulary
    mtls_hf.finetune(model=tmp_path / "base", train=train, output=tmp_path / "tagger", max_steps=60, learning_rate=3e-4)
    assert mtls_hf.Tagger.from_pretrained(tmp_path / "tagger").tag([["ⲁⲃⲟⲥ", "ⲇⲉⲧϥ", "."]]) == [
        ["NOUN", "VERB", "PUNCT"]
    ]


def test_a_tiny_real_backbone_learns_to_tag_a_script_that_it_cannot_read(tmp_path):
    backbone, test = (
        "google/bert_uncased_L-2_H-128_A-2",
        write_columns(tmp_path / "test.txt", invented_sentences(60, 1)),
    )
    mtls_hf.pretrain(backbone, tmp_path / "base", max_steps=10)
    options = {"train": invented_sentences(200, seed=0), "max_steps": 80}
    mtls_hf.finetune(model=tmp_path / "base", output=tmp_path / "ours", **options)
    mtls_hf.finetune(backbone=backbone, preset="plain", output=tmp_path / "plain", **options)
    ours, plain = (mtls_hf.evaluate(tmp_path / name, test) for name in ("ours", "plain"))
    assert ours["score"] > 95
    assert max(ours["baseline"], plain["score"]) < 60


def test_labse_knows_a_language_and_not_its_letters_alone():
    english = ["the old farmer sells warm bread", "my sister writes long letters", "a storm closed our harbour"]
    german = ["der alte Bauer verkauft warmes Brot", "meine Schwester schreibt lange Briefe", "ein Sturm schloss ihn"]
    cipher, linker = [codecs.encode(text, "rot13") for text in german], Linker()
    assert linker.labse_knows([(one.split(), other.split()) for one, other in zip(english, german, strict=True)])
    linker._knows = None  # which spares opening LaBSE again
    assert not linker.labse_knows([(one.split(), other.split()) for one, other in zip(english, cipher, strict=True)])


def test_labse_is_picked_where_its_knowledge_tells_the_labels(monkeypatch):
    """Only their meaning tells these words' kinds. Nothing tells labels that are given in turn."""
    monkeypatch.setattr("mtls_hf.backbones.choice._FEWEST_TRIED_WORDS", 10)
    kinds = {
        "animal": "dog horse rabbit tiger goat mouse whale sheep wolf eagle",
        "colour": "red green blue yellow purple brown pink grey violet black",
        "number": "two seven nine forty three eleven six twenty eight five",
    }
    words, labels = [[word] for own in kinds.values() for word in own.split()], [[k] for k in kinds for _ in range(10)]
    compared = choose_backbone(words, labels, [XLM_R, LABSE])
    assert (compared.backbone, "and XLM-R by" in compared.reason) == (LABSE, True)
    assert set(known_scripts(compared.opened.tokenizer, bundled_fonts().characters)) == LABSE.scripts
    assert choose_backbone(words, [[kind] for kind in kinds] * 10).backbone is None


def test_a_trimmed_backbone_gives_the_same_states_in_its_scripts_and_is_saved_at_half_the_size(tmp_path):
    tokenizer = Backbone.pinned(XLM_R).tokenizer
    assert set(known_scripts(tokenizer, bundled_fonts().characters)) == XLM_R.scripts
    whole = Backbone(save_backbone(tmp_path / "whole", tokenizer, "xlm-roberta", type_vocab_size=1))
    trimmed = TrimmedBackbone(whole, {"Latn", "Taml"})
    model, processor = (kind.from_backbone(trimmed, "frozen") for kind in (MTLSModel, MTLSTokenizer))
    assert len(processor) < 0.6 * len(tokenizer)
    assert processor.convert_ids_to_tokens(processor("Москва")["input_ids"]) == ["<s>", "<unk>", "</s>"]

    text = "தமிழ்நாடு ﬁne ferry"
    theirs = whole.load_model()(**tokenizer(text, return_tensors="pt")).last_hidden_state
    ours = model.original(
        inputs_embeds=model.get_input_embeddings()(trimmed.tokenizer(text, return_tensors="pt").input_ids)
    )
    torch.testing.assert_close(ours.last_hidden_state, theirs, rtol=0, atol=0.01)

    model.save_pretrained(tmp_path / "saved")
    assert load_file(tmp_path / "saved/model.safetensors")["embeddings.word_embeddings.weight"].dtype == torch.float16
    torch.testing.assert_close(
        MTLSModel.from_pretrained(tmp_path / "saved").state_dict(), model.state_dict(), rtol=0, atol=0
    )
