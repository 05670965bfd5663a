from itertools import product

import numpy as np
import pytest
from bitext_support import invented_pairs, translated, write_bitext
from support import refusal

import mtls_hf
from benchmarks.peers import fast_align
from mtls_hf.commands.align import count_links, link_scores
from mtls_hf.translation import jumps


def test_scores_follow_och_and_ney():
    tally = count_links({(0, 0), (1, 1), (2, 2), (3, 3)}, {(0, 0), (4, 4)}, {(0, 0), (4, 4), (1, 1), (2, 2)})
    assert link_scores(tally) == {"aer": 33.33, "precision": 75, "recall": 50}


def test_the_position_model_sums_over_all_alignments_whatever_the_padding():
    fits, model = np.random.default_rng(0).random((1, 4, 5), np.float32), jumps.Jumps()
    found = model.posteriors(fits, 0.6, np.arange(4)[None] < 3, np.arange(5)[None] < 3)[0]
    weights = model._weights / model._weights.sum()
    moves = np.array([[0.9 * weights[12 + to - at] + 0.1 / 24 for to in range(3)] for at in range(3)])
    expected, total = np.zeros((4, 5)), 0
    for start, *path in product(range(3), *[[None, 0, 1, 2]] * 3):
        chance, place = 1 / (1 + start) ** 2, start
        for word, link in enumerate(path):
            chance *= 0.2 * 0.6 if link is None else 0.8 * moves[place, link] / moves[place].sum() * fits[0, word, link]
            place = place if link is None else link
        total += chance
        for word, link in enumerate(path):
            expected[word, link or 0] += chance * (link is not None)
    assert found == pytest.approx(expected / total, abs=1e-5)


@pytest.mark.parametrize("part_cells", [12_000_000, 15_000])
def test_links_are_learned_from_the_bitext_alone_also_in_parts(tmp_path, monkeypatch, part_cells):
    monkeypatch.setattr("mtls_hf.translation.linking._PART_CELLS", part_cells)
    pairs = invented_pairs(200)
    result = mtls_hf.align(write_bitext(tmp_path / "a.tsv", pairs, with_links=True), gold=True)
    assert (result["method"], len(result["links"]), result["recall"]) == ("statistical", 200, 100)
    assert result["aer"] < 8


def test_the_baseline_learns_the_links_too():
    pairs = invented_pairs(200)
    found = fast_align.align([(english, other.words) for english, other, _ in pairs])
    assert sum(links <= own for (_, _, links), own in zip(pairs, found, strict=True)) > 150


def test_the_command_writes_links_words_and_a_word_list(cli, tmp_path):
    file = write_bitext(tmp_path / "a.tsv", invented_pairs(100))
    file.write_text("Alone.\t\n" + file.read_text(encoding="utf-8"), encoding="utf-8")
    options = "--lexicon", tmp_path / "list.tsv", "--words", tmp_path / "words.tsv"
    lines = cli("align", file, *options)[1].splitlines()
    assert (len(lines), lines[0]) == (101, "")
    assert (tmp_path / "words.tsv").read_text(encoding="utf-8").startswith("Alone .\t\n")
    assert f"\nsister\t{translated('sister', 'NOUN')}\t" in (tmp_path / "list.tsv").read_text(encoding="utf-8")
    assert "already exists" in refusal(cli("align", file, *options))
    assert "needs a last column" in refusal(cli("align", file, "--gold"))


@pytest.mark.parametrize("method", ["encoder", "combined"])
def test_an_encoder_links_like_words_in_sentences_of_any_length(wordy_bert, tmp_path, method):
    long = " ".join(["ferry"] * 70)
    (tmp_path / "a.txt").write_text(f"old sister honey ||| honey sister old\n ||| x\n{long} map ||| map {long}\n")
    links = mtls_hf.align(tmp_path / "a.txt", method=method, backbone=wordy_bert)["links"]
    assert links[:2] == ["0-2 1-1 2-0", ""] and "70-0" in links[2].split()
