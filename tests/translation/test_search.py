import io
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from bitext_support import invented_pairs, write_bitext
from huggingface_hub.constants import HF_ASSETS_CACHE
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from support import ENGLISH, refusal
from tokenizers import Tokenizer
from transformers import AutoModel

import mtls_hf
from mtls_hf import Sentence
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.render.patches import Renderer
from mtls_hf.translation.sentence_encoders import PackagedEncoder

TEST = invented_pairs(12, seed=1)


@pytest.fixture(scope="module")
def encoder(wordy_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    bitext = write_bitext(folder / "a.tsv", invented_pairs(120))
    mtls_hf.pretrain(wordy_bert, folder / "model", bitext=bitext, max_steps=60, reader_width=32)
    return folder / "model"


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n" + "".join(" ".join(one.words) + "\n" for _, one, _ in TEST), "utf-8")
    return tmp_path / "corpus.txt"


def test_english_vectors_stay_exactly_as_they_were(encoder, wordy_bert):
    texts = [" ".join(ENGLISH[:20]), "Unheard-of words, don't they?"]
    assert (SentenceTransformer(str(encoder)).encode(texts) == SentenceTransformer(str(wordy_bert)).encode(texts)).all()


def test_an_english_query_finds_its_translation(encoder, corpus):
    answers = mtls_hf.search(encoder, corpus, [" ".join(english) for english, _, _ in TEST], top=3)
    assert sum(line in [hit.line for hit in hits] for line, hits in enumerate(answers, 2)) >= 9  # chance gives 3


def test_the_command_answers_each_line_of_its_input(cli, encoder, corpus, monkeypatch):
    queries = [" ".join(TEST[index][1].words) for index in (3, 0)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(queries).encode())))
    lines = cli("search", "--model", encoder, "--corpus", corpus, "--top", 2)[1].splitlines()
    assert (len(lines), lines[::2]) == (4, [f"5\t1.0000\t{queries[0]}", f"2\t1.0000\t{queries[1]}"])


def test_the_end_of_a_long_line_is_searched_too(wordy_bert, tmp_path):
    (tmp_path / "a.txt").write_text("ferry " * 200 + "\n" + "ferry " * 200 + "honey " * 100 + "\n")
    ((first, second),) = mtls_hf.search(wordy_bert, tmp_path / "a.txt", "honey honey honey")
    assert first.line == 2 and first.score > second.score + 0.05


@pytest.mark.parametrize("limit", [None, 8])
def test_a_static_model_searches_whole_lines_too(bert, tmp_path, limit):
    tokenizer = Tokenizer.from_file(str(bert / "tokenizer.json"))
    if limit:
        tokenizer.enable_truncation(limit)
    each_its_own = np.eye(tokenizer.get_vocab_size(), dtype=np.float32)
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, each_its_own)]).save(str(tmp_path / "model"))
    (tmp_path / "a.txt").write_text("ferry " * 20 + "\n" + "ferry " * 20 + "honey " * 20 + "\n")
    ((first, second),) = mtls_hf.search(tmp_path / "model", tmp_path / "a.txt", "honey")
    assert (first.line, first.score, second.score) == (2, pytest.approx(1 if limit else 0.5**0.5), 0)


def test_a_text_in_latin_letters_is_drawn_whole_and_english_never_is(wordy_bert, tmp_path):
    pairs = [(english, Sentence([word[::-1] + "uu" for word in english], []), links) for english, _, links in TEST]
    mtls_hf.pretrain(wordy_bert, tmp_path / "model", bitext=write_bitext(tmp_path / "a.tsv", pairs), max_steps=1)
    processor = mtls_hf.MTLSTokenizer.from_pretrained(tmp_path / "model")
    drawn = [
        processor(text)["input_ids"].count(processor.unk_token_id) for text in ("Ehtuu ehtuu new", "the new ehtuu")
    ]
    assert drawn == [3, 0]
    swapped = [(other.words, Sentence(english, []), links) for english, other, links in pairs]
    with pytest.raises(mtls_hf.MTLSError, match="Is English the first side"):
        mtls_hf.pretrain(wordy_bert, tmp_path / "other", bitext=write_bitext(tmp_path / "b.tsv", swapped), max_steps=1)


def test_the_rows_of_a_words_patch_runs_depend_on_that_word_alone(encoder):
    runs, renderer = AutoModel.from_pretrained(encoder).embeddings.reader.runs, Renderer(bundled_fonts(), 20)
    alone, beside = (runs.rows(*pack_words(list(map(renderer.render, own)))) for own in (["ab"], ["ab", "abcdefg"]))
    assert (
        alone[0].tolist() == beside[0][:7].tolist() == [9597, 17836, 16465, 1950, 24492, 6875, 9596]
    )  # saved models depend on these
    assert (beside[2].tolist(), len(beside[0])) == ([0, 7], 7 + 1 + 8 + 7 + 6 + 5)


def test_a_corpus_is_encoded_once_unless_it_or_the_model_has_changed(wordy_bert, tmp_path, monkeypatch):
    model, file, roles = shutil.copytree(wordy_bert, tmp_path / "model"), tmp_path / "a.txt", []
    encode = PackagedEncoder._encode
    monkeypatch.setattr(PackagedEncoder, "_encode", lambda *given: roles.append(given[2]) or encode(*given))

    def hits_and_encodings():
        return next(mtls_hf.search(model, file, "honey")), roles.count("document")

    file.write_text("old ferry\nwarm honey\n")
    first = hits_and_encodings()
    assert hits_and_encodings() == first == (first[0], 1)
    for cached in Path(HF_ASSETS_CACHE, "mtls_hf", "search").iterdir():
        cached.write_bytes(cached.read_bytes()[:100])
    assert hits_and_encodings() == (first[0], 2)
    file.write_text("warm honey\nold ferry\n")
    assert hits_and_encodings()[0][0].line == 1
    changed = AutoModel.from_pretrained(wordy_bert)
    changed.embeddings.word_embeddings.weight.data *= 2
    changed.save_pretrained(model)
    assert hits_and_encodings()[1] == 4


def test_labse_searches_without_a_model_and_says_what_it_does_not_know(cli, corpus, tmp_path):
    assert "LaBSE lacks the script of" in cli("search", "--corpus", corpus, "a storm")[2]
    (tmp_path / "a.txt").write_text("Она очень любит кошек.\nВчера на море была сильная буря.\n", "utf-8")
    status, output, messages = cli("search", "--corpus", tmp_path / "a.txt", "a storm at sea")
    assert (status, output[:2], "does not seem" in messages) == (0, "2\t", False)
    (tmp_path / "b.txt").write_text("".join(" ".join(w[::-1] + "uq" for w in one[:-1]) + "\n" for one, _, _ in TEST))
    assert "does not seem to know" in cli("search", "--corpus", tmp_path / "b.txt", "a storm at sea")[2]


def test_a_tagger_is_no_sentence_encoder(cli, fast_model, corpus):
    assert "is a tagger" in refusal(cli("search", "--model", fast_model, "--corpus", corpus, "x"))
